//! The class library of this process, and its answers to the runtime's questions.

use std::fmt::Display;
use std::sync::OnceLock;
use std::time::{Instant, SystemTime};

use brolga_classfile::Utf8;
use brolga_runtime::execution::Native;
use brolga_runtime::thread::{Status, Unmounted};
use brolga_runtime::vm::{Library, fatal};
use brolga_runtime::{Carrier, Class, Handle, Loader, Method, Object, Thread, Throws};

use crate::installation::{Image, SearchPath};
use crate::{Jdk, Settings, mirrors, modules, native_libraries, natives, threads};

pub struct ClassLibrary {
    pub(crate) jdk: Jdk,
    pub(crate) settings: Settings,
    /// When the VM started, by each clock.
    pub(crate) start: (Instant, SystemTime),
    /// `-Xbootclasspath/a`.
    pub(crate) appended: SearchPath,
    patches: Vec<(String, SearchPath)>,
    pub(crate) image: Image,
}

static LIBRARY: OnceLock<ClassLibrary> = OnceLock::new();

pub(crate) fn library() -> &'static ClassLibrary {
    opened().expect("the class library has been opened")
}

pub(crate) fn opened() -> Option<&'static ClassLibrary> {
    LIBRARY.get()
}

impl ClassLibrary {
    /// Opens the one class library of the process.
    pub fn open(jdk: Jdk, settings: Settings) -> Result<&'static ClassLibrary, String> {
        let path = jdk.libraries().join("modules");
        let library = ClassLibrary {
            start: (Instant::now(), SystemTime::now()),
            image: Image::open(&path).map_err(|error| format!("cannot read {}: {error}", path.display()))?,
            appended: SearchPath::open(&settings.boot_class_path),
            patches: settings.patches.iter().map(|(module, path)| (module.clone(), SearchPath::open(path))).collect(),
            jdk,
            settings,
        };
        LIBRARY.set(library).map_err(|_| "the process already has a class library")?;
        Ok(self::library())
    }
}

impl Library for ClassLibrary {
    fn version(&self) -> u16 {
        self.jdk.release
    }

    fn boot_class(&self, name: Utf8) -> Option<(Vec<u8>, String)> {
        let search = |path: &SearchPath| path.class_file(&name.to_string()).map(|(bytes, entry)| (bytes, entry.into()));
        let Some(module) = modules::boot_module_of(name) else { return search(&self.appended) };
        let mut patches = self.patches.iter().filter(|patch| module == patch.0.as_str());
        patches.find_map(|patch| search(&patch.1)).or_else(|| match self.image.class_file(&module, &name) {
            Ok(bytes) => Some((bytes?, format!("jrt:/{module}"))),
            Err(error) => {
                fatal(format_args!("cannot read {name} from the JDK in {}: {error}", self.jdk.home.display()))
            }
        })
    }

    fn mirror_created(&self, thread: &Thread, class: &'static Class, mirror: Object) {
        mirrors::complete(thread, class, mirror);
    }

    fn module_of<'t>(&self, thread: &'t Thread, loader: &'static Loader, package: Utf8) -> Option<Object<'t>> {
        modules::module_of_package(thread, loader, package)
    }

    fn module_denial(
        &self,
        thread: &mut Thread,
        from: &dyn Display,
        module: Handle,
        to: &'static Class,
    ) -> Throws<Option<String>> {
        modules::denial(thread, from, module, to)
    }

    fn link_native(&self, thread: &mut Thread, method: &'static Method) -> Throws<Native> {
        match natives::builtin(method) {
            Some(builtin) => Ok(Native::Builtin(builtin)),
            None => native_libraries::link(thread, method).map(Native::Jni),
        }
    }

    fn attach_for_upcall(&self) -> Option<&'static Carrier> {
        threads::foreign::attach()
    }

    fn set_status(&self, thread: &Thread, subject: &Carrier, status: Status) {
        threads::publish_status(thread, subject, status);
    }

    fn set_unmounted_status(&self, virtual_thread: Object, status: Unmounted) {
        threads::virtual_threads::set_unmounted_status(virtual_thread, status);
    }
}
