//! Numbers the methods that a report mentions, so that it outlasts their classes.

use std::cell::OnceCell;

use brolga_runtime::Method;
use brolga_runtime::method_area::address_of;
use hashbrown::HashMap;
use serde::Serialize;

use crate::classes::{is_adapter, loaded_classes};

pub type Id = u32;

/// These stand for the VM's own work.
pub const COLLECTOR: Id = 0;
pub const COMPILER: Id = 1;
pub const VM: Id = 2;
pub const OUTER_FRAMES: Id = 3;
const STAND_INS: [&str; 4] = ["[collector]", "[compiler]", "[VM]", "[outer frames left out]"];

#[derive(Serialize)]
pub struct Name {
    pub name: String,
    pub descriptor: String,
    /// An adapter of a lambda or a method handle, which a stack leaves out.
    pub is_hidden: bool,
}

pub struct Methods {
    pub names: Vec<Name>,
    by_address: HashMap<u32, Id>,
}

impl Default for Methods {
    fn default() -> Self {
        let names = STAND_INS.map(|name| Name { name: name.into(), descriptor: String::new(), is_hidden: false });
        Methods { names: names.into(), by_address: HashMap::new() }
    }
}

impl Methods {
    pub fn id(&mut self, method: &'static Method) -> Id {
        *self.by_address.entry(address_of(method)).or_insert_with(|| {
            let is_hidden = is_adapter(method);
            self.names.push(Name { name: method.to_string(), descriptor: method.descriptor.to_string(), is_hidden });
            self.names.len() as Id - 1
        })
    }

    /// `None` if no loaded method is at the address.
    pub fn id_at(&mut self, address: u32, loaded: &Loaded) -> Option<Id> {
        self.by_address.get(&address).copied().or_else(|| Some(self.id(loaded.at(address)?)))
    }

    pub fn name(&self, id: Id) -> &Name {
        &self.names[id as usize]
    }

    /// Comes before classes are unloaded, since other methods may then take their methods' addresses.
    pub fn forget_dying(&mut self) {
        let is_alive = |method: &Method| method.class().owner.is_marked.load(std::sync::atomic::Ordering::Relaxed);
        let loaded = Loaded::default();
        self.by_address.retain(|&address, _| loaded.at(address).is_some_and(is_alive));
    }
}

/// Each loaded class's methods, in the order of their addresses. It is valid until the next safepoint.
#[derive(Default)]
pub struct Loaded(OnceCell<Vec<&'static [Method]>>);

impl Loaded {
    fn at(&self, address: u32) -> Option<&'static Method> {
        let classes = self.0.get_or_init(|| {
            let mut classes: Vec<_> = loaded_classes().map(|class| class.methods).filter(|it| !it.is_empty()).collect();
            classes.sort_unstable_by_key(|methods| methods.as_ptr());
            classes
        });
        let methods = classes[..classes.partition_point(|methods| address_of(&methods[0]) <= address)].last()?;
        let method = methods.get((address - address_of(&methods[0])) as usize / size_of::<Method>())?;
        (address_of(method) == address).then_some(method)
    }
}
