//! The cache never changes what a program does. The programs are in `original/`, and `changed/` has other versions of
//! some classes, of the same size.

mod scene;
mod statics;

use std::fs::{self, File, Permissions};
use std::io::{BufRead, BufReader};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use libtest_mimic::Trial;
use scene::{Run, Scene, overwrite};

use crate::jdk::Jdk;
use crate::older_cpus::{self, EMULATOR};

/// Compiles as soon as it can, so that code is saved.
const HOT: &str = "-Xbatch -XX:CompileThreshold=100 Changing";
const HOT_OUTPUT: &str = "1507500000\n\n[exit status: 0]";
const REUSED: &str = "reused snapshot";

type Named = (&'static str, fn(Scene));

macro_rules! named {
    ($($test:ident)*) => { [$((stringify!($test), $test as fn(Scene))),*] };
}

pub fn trials(jdks: &'static [Jdk]) -> Vec<Trial> {
    let on_each = named!(
        surroundings_differ flags_differ locale_differs streams_differ seeds_are_fresh lambdas_are_reused
        identities_are_the_same
    );
    let on_newest = named!(
        classes_change a_jar_changes loaders_and_initialisers_keep_their_order the_jdk_or_the_build_differs
        files_are_damaged the_folder_is_unusable the_disk_is_full a_process_is_killed many_processes_start
        nothing_of_the_application_is_kept learning_nothing_writes_nothing the_command_lists_and_clears
        code_holds_no_secret code_that_no_longer_fits_is_replaced
        no_hash_of_a_value_is_kept
    );
    let on_each = jdks.iter().flat_map(|jdk| on_each.map(|test| (jdk, test)));
    let trial = |(jdk, (name, test)): (&'static Jdk, Named)| {
        Trial::test(format!("cache::jdk{}::{name}", jdk.version), move || {
            test(Scene::new(jdks, jdk));
            Ok(())
        })
    };
    let trials = on_each.chain(on_newest.map(|test| (&jdks[jdks.len() - 1], test))).map(trial);
    let can_emulate = older_cpus::can_be_emulated();
    let emulated = trial((&jdks[jdks.len() - 1], named!(the_cpu_differs)[0])).with_ignored_flag(!can_emulate);
    trials.chain([emulated, Trial::test("cache::statics", statics::check)]).collect()
}

fn as_it_is(_: &mut Command) {}

fn surroundings_differ(scene: Scene) {
    scene.warm("Surroundings");
    scene.compare("Surroundings", as_it_is).logged(REUSED);
    let elsewhere = scene.path("else where");
    fs::create_dir(&elsewhere).unwrap();
    let properties = "-Dmine=1 -Duser.home=/h -Duser.name=n -Djava.io.tmpdir=. -Djava.awt.headless=true";
    let environment = [("SURROUNDINGS", "other"), ("TZ", "Asia/Tokyo"), ("LD_LIBRARY_PATH", "/nowhere")];
    let adjust = |command: &mut Command| _ = command.current_dir(&elsewhere).envs(environment);
    let run = scene.compare(&format!("{properties} -cp ../classes Surroundings a b"), adjust).logged(REUSED);
    run.printed("else where/x").printed("Asia/Tokyo").printed("mine=1");
    scene.compare("-Djdk.serialFilter=!* Surroundings", as_it_is).logged("without the property jdk.serialFilter");

    scene.warm("Late Europe/Paris 3");
    scene.run("Late Asia/Tokyo 5").logged(REUSED).printed("Asia/Tokyo 5\ntrue\ntrue");
}

fn flags_differ(scene: Scene) {
    scene.warm("Surroundings");
    for flags in ["-Xmx40m -Xss300k -Xint -ea", "-Xmx8g -XX:+VerifyHeap -XX:CollectEvery=5000"] {
        scene.compare(&format!("{flags} Surroundings"), as_it_is).logged(REUSED);
    }
    scene.compare("-Xmx8m Surroundings", as_it_is).logged("using no snapshot");
    scene.compare("-p classes Surroundings", as_it_is).logged("without the property jdk.module.path");
    // These have a snapshot of their own.
    let flags = "-esa -XX:ActiveProcessorCount=7 --add-opens java.base/java.lang=ALL-UNNAMED --limit-modules java.base \
                 -Djava.lang.Integer.IntegerCache.high=1000 Surroundings";
    scene.compare(flags, as_it_is).logged("found no snapshot");
    scene.compare(flags, as_it_is).logged(REUSED).printed("1 true\ntrue");
    // The warning comes from booting, so there can be no snapshot.
    let flags = "--add-opens absent/p=ALL-UNNAMED Surroundings";
    scene.run(flags);
    scene.compare(flags, as_it_is).logged("could not build").printed("Unknown module");
}

fn locale_differs(scene: Scene) {
    scene.warm("Surroundings");
    let in_utf8 = |command: &mut Command| _ = command.env("LC_ALL", "C.UTF-8");
    let turkish = "-Duser.language=tr -Duser.country=TR -Dfile.encoding=ISO-8859-9 -Dstdout.encoding=ISO-8859-9";
    scene.compare("Surroundings", in_utf8).printed(r"\xc3\xa9");
    scene.compare(&format!("{turkish} Surroundings"), in_utf8);
    scene.compare(&format!("{turkish} Surroundings"), in_utf8).logged(REUSED).printed(r"1.234,5 \xfd");
}

fn streams_differ(scene: Scene) {
    scene.warm("Streams");
    fs::write(scene.path("out"), "12345").unwrap();
    for (appends, position) in [(true, "]5"), (false, "]0")] {
        let open = || File::options().write(true).append(appends).open(scene.path("out")).unwrap();
        scene.run_with("Streams", |command| _ = command.stdout(open())).logged(REUSED).printed(position);
    }
}

fn seeds_are_fresh(scene: Scene) {
    let runs = [scene.warm("Seeds"), scene.run("Seeds").logged(REUSED)];
    let [first, second] = runs.map(|run| run.printed("[exit status: 0]").output);
    first.lines().zip(second.lines()).take(6).for_each(|(one, other)| assert_ne!(one, other));
}

/// Also after another program has grown the snapshot.
fn identities_are_the_same(scene: Scene) {
    let first =
        scene.compare("Identities", as_it_is).printed("before: null").printed("after: package java.util.logging");
    scene.warm("Identities more").printed("com.sun.org.apache.xerces");
    assert!(!first.output.contains("xerces"));
    let last = scene.run("Identities").logged(REUSED).logged("found 0 new in lambdas");
    crate::compare(&first.output, &last.output).unwrap_or_else(|diff| panic!("{diff}"));
}

fn classes_change(scene: Scene) {
    let run = scene.warm(HOT).printed(HOT_OUTPUT).logged("read code");
    assert!(!run.log.contains("reused 0 compilations"), "{}", run.log);
    scene.run(&format!("{HOT} Leap")).printed("7495500000");
    scene.run(&format!("-Dfactor=4 {HOT}")).printed("2010000000");
    scene.run(HOT).printed(HOT_OUTPUT);
    scene.change_classes();
    scene.run(HOT).printed("1510500000");
}

fn lambdas_are_reused(scene: Scene) {
    scene.warm("Lambdas");
    scene.compare("Lambdas", as_it_is).logged("found 0 new in lambdas").printed("[]");
    scene.run("-verbose:class Lambdas").printed("source: archive");
    // The interface becomes serialisable, so the class of its lambda needs methods that refuse serialisation.
    scene.change_classes();
    scene.compare("Lambdas", as_it_is).printed("[readObject, writeObject]");
}

fn a_jar_changes(scene: Scene) {
    let pack = |name: &str| {
        let mut jar = scene.command(&scene.jdk.join("bin/jar"));
        assert!(jar.args(["-c0Mf", name, "-C", "classes", "."]).status().unwrap().success());
    };
    pack("program.jar");
    scene.warm(&format!("-cp program.jar {HOT}")).printed(HOT_OUTPUT);
    scene.change_classes();
    pack("changed.jar");
    overwrite(&scene.path("program.jar"), &fs::read(scene.path("changed.jar")).unwrap());
    scene.run(&format!("-cp program.jar {HOT}")).printed("1510500000");
}

fn loaders_and_initialisers_keep_their_order(scene: Scene) {
    scene.warm("Order");
    let run = scene.compare("Order", as_it_is).logged("found 0 new in classes");
    run.printed("loading Base\nloading Derived\n").printed("made class Derived");
    scene.compare("-Dmissing=Derived Order", as_it_is).printed("NoClassDefFoundError");
    // `User` stays as it is, but what it returns is no longer a `Base`.
    scene.change_classes();
    scene.compare("Order", as_it_is).logged("rejected the verdict on User").printed("VerifyError");
    let user = scene.path("classes/User.class");
    overwrite(&user, &replaced(fs::read(&user).unwrap(), b"\x04make", b"\x04ma;e"));
    scene.compare("Order", as_it_is).printed("ClassFormatError");
}

fn replaced(mut bytes: Vec<u8>, old: &[u8], new: &[u8]) -> Vec<u8> {
    let start = bytes.windows(old.len()).position(|window| window == old).unwrap();
    bytes[start..start + new.len()].copy_from_slice(new);
    bytes
}

fn the_jdk_or_the_build_differs(mut scene: Scene) {
    let is_cold =
        |scene: &Scene| scene.run(HOT).logged("found no snapshot").logged("found no code").printed(HOT_OUTPUT);
    let (installed, copy) = (scene.jdk.clone(), scene.path("jdk"));
    fs::create_dir(&copy).unwrap();
    ["lib", "conf"].iter().for_each(|name| symlink(installed.join(name), copy.join(name)).unwrap());
    let release = fs::read(installed.join("release")).unwrap();
    fs::write(copy.join("release"), &release).unwrap();
    scene.jdk = copy.clone();
    scene.warm(HOT);
    overwrite(&copy.join("release"), &release);
    is_cold(&scene);
    for jdk in scene.jdks {
        scene.jdk = jdk.home.clone();
        is_cold(&scene);
    }

    let executable = fs::read(env!("CARGO_BIN_EXE_brolga")).unwrap();
    let other = replaced(executable, b"\x03\0\0\0GNU\0", b"\x03\0\0\0GNU\0another");
    fs::write(scene.path("bytes"), other).unwrap();
    // A file that this process wrote could still be open in another trial's child, and would then not start.
    assert!(scene.command(Path::new("install")).args(["bytes", "other"]).status().unwrap().success());
    scene.brolga = scene.path("other");
    is_cold(&scene);
}

/// Without the log, which is how users run it.
fn runs_silently(scene: &Scene) {
    assert_eq!(Run::of(scene.brolga(HOT).output().unwrap()).output, HOT_OUTPUT);
}

fn files_are_damaged(scene: Scene) {
    scene.warm("Order");
    scene.warm(HOT);
    let originals: Vec<_> = scene.files().into_iter().map(|file| (fs::read(&file).unwrap(), file)).collect();
    let damages: [fn(&mut Vec<u8>); 3] = [
        |bytes| bytes.truncate(bytes.len() / 2),
        |bytes| bytes.iter_mut().step_by(1001).for_each(|byte| *byte ^= 0x10),
        Vec::clear,
    ];
    for damage in damages {
        for (bytes, file) in &originals {
            let mut bytes = bytes.clone();
            damage(&mut bytes);
            fs::write(file, bytes).unwrap();
        }
        scene.compare("Order", as_it_is).logged("the file is damaged");
        runs_silently(&scene);
    }
    scene.warm(HOT).printed(HOT_OUTPUT);
}

fn the_folder_is_unusable(scene: Scene) {
    fs::write(scene.path("cache"), "a file").unwrap();
    runs_silently(&scene);
    fs::remove_file(scene.path("cache")).unwrap();
    scene.warm(HOT);
    let set_mode = |mode| fs::set_permissions(scene.path("cache/brolga"), Permissions::from_mode(mode)).unwrap();
    let files = scene.files();
    set_mode(0o777);
    let run = scene.run(HOT).logged("others can write to it").printed(HOT_OUTPUT);
    assert_eq!(run.log.lines().count(), 1);
    set_mode(0o500);
    scene.compare("Surroundings", as_it_is).logged(REUSED);
    runs_silently(&scene);
    set_mode(0o700);
    assert_eq!(scene.files(), files);
}

/// The emulated CPU has no AVX, so it would trap in code that was saved on most real ones.
fn the_cpu_differs(scene: Scene) {
    scene.warm(HOT);
    let mut emulator = scene.command(Path::new(EMULATOR));
    emulator.args(["-cpu", "Nehalem"]).arg(&scene.brolga).args(["-verbose:cache", "-Xmx64m"]).args(HOT.split(' '));
    Run::of(emulator.output().unwrap()).logged("found no code").printed(HOT_OUTPUT);
}

fn the_disk_is_full(scene: Scene) {
    let mut log = String::new();
    for _ in 0..3 {
        let mut shell = scene.command(Path::new("sh"));
        shell.args(["-c", r#"ulimit -f 2048; exec "$@""#, "sh"]).arg(&scene.brolga).arg("-verbose:cache");
        let run = Run::of(shell.args(HOT.split(' ')).output().unwrap());
        assert_eq!(run.output, HOT_OUTPUT);
        log += &run.log;
    }
    // It does not try again in every run.
    assert_eq!(log.matches("could not save snapshot").count(), 1, "{log}");
    assert!(scene.files().iter().all(|file| file.extension().unwrap() != "unfinished"));
}

fn a_process_is_killed(scene: Scene) {
    for moment in ["spent", "saved code", "building snapshot", "saved snapshot"] {
        scene.brolga("cache clear").output().unwrap();
        if moment.ends_with("snapshot") {
            scene.run(HOT);
        }
        let mut child = scene.brolga(&format!("-verbose:cache {HOT}")).spawn().unwrap();
        let mut log = BufReader::new(child.stderr.take().unwrap()).lines();
        assert!(log.any(|line| line.unwrap().contains(moment)), "{moment}");
        child.kill().unwrap();
        child.wait().unwrap();
        // The stream ends only when the builder has gone too.
        log.for_each(drop);
        runs_silently(&scene);
    }
    scene.warm(HOT).printed(HOT_OUTPUT);
}

fn many_processes_start(scene: Scene) {
    for _ in 0..3 {
        let children: Vec<_> = (0..4).map(|_| scene.brolga(HOT).spawn().unwrap()).collect();
        children.into_iter().for_each(|it| assert_eq!(Run::of(it.wait_with_output().unwrap()).output, HOT_OUTPUT));
    }
    scene.run(HOT).logged(REUSED).printed(HOT_OUTPUT);
}

fn nothing_of_the_application_is_kept(scene: Scene) {
    fs::create_dir(scene.path("s3cret-folder")).unwrap();
    let adjust = |it: &mut Command| _ = it.env("SURROUNDINGS", "s3cret").current_dir(scene.path("s3cret-folder"));
    let arguments = "-Dpassword=s3cret -Duser.name=s3cret -cp ../classes:s3cret.jar Surroundings s3cret";
    scene.run_with(arguments, adjust);
    scene.run_with(arguments, adjust).logged(REUSED).printed("password=s3cret");
    for file in scene.files() {
        assert!(!fs::read(&file).unwrap().windows(6).any(|window| window == b"s3cret"), "{file:?}");
        assert_eq!(file.metadata().unwrap().permissions().mode() & 0o077, 0);
    }
}

/// Runs a program that goes on until its input ends, and ends that once the log of compilations has had these lines.
fn run_until(mut command: Command, lines: &[[&str; 2]]) {
    let mut child = command.stdin(Stdio::piped()).spawn().unwrap();
    let mut log = BufReader::new(child.stdout.take().unwrap()).lines().map(Result::unwrap);
    for parts in lines {
        assert!(log.any(|line| parts.iter().all(|part| line.contains(part))), "{parts:?}");
    }
    drop(child.stdin.take());
    log.for_each(drop);
    assert!(child.wait().unwrap().success());
}

fn code_holds_no_secret(scene: Scene) {
    const KEY: u64 = 0x5ec2_e7c0_ffee_1230;
    const PIN: u32 = 0x93_5c71;
    let adjust = |command: &mut Command| {
        command.env("KEY", format!("{KEY:x}")).env("PASSWORD", "hunter42").env("PIN", PIN.to_string());
    };
    for _ in 0..3 {
        scene.compare("-Xbatch Secrets", adjust);
    }
    // The code that folds them is not saved either.
    let mut command = scene.brolga("-XX:+PrintCompilation Secrets on");
    adjust(&mut command);
    run_until(command, &[["Secrets::", "specialised"], ["Secrets::", "compiled to"]]);

    let is_code = |file: &&PathBuf| file.file_name().unwrap().as_encoded_bytes().starts_with(b"code");
    let saved: Vec<u8> = scene.files().iter().filter(is_code).flat_map(|file| fs::read(file).unwrap()).collect();
    let has = |bytes: &[u8]| saved.windows(bytes.len()).any(|window| window == bytes);
    let hash = "hunter42".bytes().fold(0u32, |hash, byte| hash.wrapping_mul(31).wrapping_add(byte.into()));
    for secret in [&KEY.to_le_bytes()[1..], b"hunt", &hash.to_le_bytes(), &PIN.to_le_bytes()] {
        assert!(!has(secret), "{secret:x?}");
    }
    if cfg!(target_arch = "x86_64") {
        assert!(has(&0x1122_3344_5566_7788_u64.reverse_bits().to_le_bytes()), "a literal is still folded");
    }
}

fn code_that_no_longer_fits_is_replaced(scene: Scene) {
    scene.warm("-Xbatch Inputs");
    let steps =
        [["Inputs::", "reused"], ["Inputs::", "rests on an earlier run's profile"], ["Inputs::", "compiled to"]];
    run_until(scene.brolga("-XX:+PrintCompilation Inputs H"), &steps);
}

fn no_hash_of_a_value_is_kept(scene: Scene) {
    let names_after = |secret: &str| {
        scene.brolga("cache clear").output().unwrap();
        let arguments = format!("-Xint -Dpassword={secret} -Duser.home=/{secret} Surroundings {secret}");
        (0..2).for_each(|_| _ = scene.run_with(&arguments, |it| _ = it.env("SURROUNDINGS", secret)).printed(secret));
        scene.files().into_iter().filter(|file| file.extension().unwrap() == "brolga").collect::<Vec<_>>()
    };
    assert_eq!(names_after("1234"), names_after("5678"));
    // Of these, only the program's own class is known to come from a file.
    scene.run("-Dgenerated=true Order").printed("made class Derived").logged("found 1 new in classes");
}

fn learning_nothing_writes_nothing(scene: Scene) {
    scene.run("-XX:-UseCache Surroundings");
    assert!(!scene.path("cache").exists());
    scene.warm("-Xint Surroundings");
    // The snapshot is sealed by now.
    scene.run("-Xint Surroundings");
    let dates = || scene.files().into_iter().map(|file| (file.metadata().unwrap().modified().unwrap(), file));
    let before: Vec<_> = dates().collect();
    scene.run("-Xint Surroundings").logged(REUSED);
    assert_eq!(before, dates().collect::<Vec<_>>());
}

fn the_command_lists_and_clears(scene: Scene) {
    let command = |arguments| Run::of(scene.brolga(arguments).output().unwrap());
    command("cache").printed("0 files");
    scene.warm(HOT);
    command("cache").printed("snapshot").printed("Changing");
    scene.run("-XX:MaxCacheSize=1m Order").logged("evicted snapshot");
    command("cache clear").printed("Removed");
    assert!(scene.files().is_empty());
    command("cache empty").printed("[exit status: 2]error: unrecognized subcommand");
}
