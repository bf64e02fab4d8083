use std::fs::{self, File, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use super::*;

fn open(path: &Path, jdk: &str, application: &str, limit: u64) -> Option<Store> {
    let subject = |text: &str| (Key::of(text.as_bytes()), text.to_owned());
    Store::open(|| Ok(Folder::at(path)), Policy { limit, ..Policy::default() }, subject(jdk), subject(application))
}

fn fresh(limit: u64) -> (tempfile::TempDir, PathBuf, Store) {
    let parent = tempfile::tempdir().unwrap();
    let path = parent.path().join("a b/brolga");
    let store = open(&path, "jdk", "app", limit).unwrap();
    (parent, path, store)
}

fn files(path: &Path) -> Vec<PathBuf> {
    fs::read_dir(path).unwrap().map(|entry| entry.unwrap().path()).collect()
}

#[test]
fn an_entry_is_found_only_under_its_own_name() {
    let (_parent, path, store) = fresh(1000);
    assert!(store.write(&store.for_application("code"), &[b"ab", b"c"]));
    assert!(store.write(&store.for_jdk("code"), &[]));
    assert_eq!(&*store.read(&store.for_application("code")).unwrap(), b"abc");
    assert!(store.read(&store.for_application("code").with(1)).is_none());
    let other = open(&path, "jdk", "other", 1000).unwrap();
    assert!(other.read(&other.for_application("code")).is_none());
    assert!(other.read(&other.for_jdk("code")).unwrap().is_empty());
    let other = open(&path, "other", "app", 1000).unwrap();
    assert!(other.read(&other.for_application("code")).is_none() && other.read(&other.for_jdk("code")).is_none());
}

#[test]
fn every_truncation_and_every_changed_byte_is_refused() {
    let (_parent, path, store) = fresh(1000);
    let name = store.for_jdk("code");
    store.write(&name, &[b"some contents"]);
    let file = files(&path).remove(0);
    let whole = fs::read(&file).unwrap();
    for index in 0..whole.len() {
        let mut changed = whole.clone();
        changed[index] ^= 1;
        for bytes in [&changed[..], &whole[..index]] {
            fs::write(&file, bytes).unwrap();
            assert!(store.read(&name).is_none(), "at {index}");
        }
    }
}

#[test]
fn a_write_that_keeps_the_size_and_date_breaks_the_seal() {
    let (_parent, path, store) = fresh(1 << 30);
    let name = store.for_jdk("code");
    store.write(&name, &[&vec![7; 1 << 20]]);
    let file = File::options().write(true).open(files(&path).remove(0)).unwrap();
    // Sealing waits for the clock's next tick.
    while files(&path).len() < 2 {
        store.read(&name).unwrap();
    }
    assert_eq!(store.read(&name).unwrap().len(), 1 << 20);
    let date = file.metadata().unwrap().modified().unwrap();
    std::os::unix::fs::FileExt::write_all_at(&file, &[8], 1000).unwrap();
    file.set_modified(date).unwrap();
    assert!(store.read(&name).is_none());
    Folder::at(&path).list().unwrap()[0].remove().unwrap();
    assert!(files(&path).is_empty());
}

#[test]
fn what_others_can_write_is_not_used() {
    let (_parent, path, store) = fresh(1000);
    store.write(&store.for_jdk("code"), &[b"x"]);
    let file = files(&path).remove(0);
    assert_eq!([&path, &file].map(|path| path.metadata().unwrap().permissions().mode() & 0o777), [0o700, 0o600]);
    fs::set_permissions(&file, Permissions::from_mode(0o620)).unwrap();
    assert!(store.read(&store.for_jdk("code")).is_none());
    fs::set_permissions(&path, Permissions::from_mode(0o707)).unwrap();
    assert!(open(&path, "jdk", "app", 1000).is_none());
}

#[test]
fn the_least_recently_used_entry_is_evicted() {
    let (_parent, path, store) = fresh(1000);
    let [first, second, third] = ["first", "second", "third"].map(|kind| store.for_jdk(kind));
    store.write(&first, &[&[0; 400]]);
    store.write(&second, &[&[0; 400]]);
    fs::write(path.join("notes.txt"), [0; 2000]).unwrap();
    for file in files(&path) {
        File::open(file).unwrap().set_modified(SystemTime::now() - Duration::from_secs(86_400)).unwrap();
    }
    store.read(&first).unwrap();
    store.write(&third, &[&[0; 400]]);
    assert_eq!([&first, &second, &third].map(|name| store.read(name).is_some()), [true, false, true]);
    assert!(!store.write(&second, &[&[0; 1001]]));
    assert_eq!(files(&path).len(), 3);
}

/// Adds files of 100 bytes that were last used a day ago.
fn crowd(store: &Store, path: &Path, count: usize) {
    assert!(store.is_writable());
    for index in 0..count {
        let file = File::create(path.join(format!("code-{index}.brolga"))).unwrap();
        file.set_len(100).unwrap();
        file.set_modified(SystemTime::now() - Duration::from_secs(86_400)).unwrap();
    }
}

fn size_of_folder(path: &Path) -> u64 {
    Folder::at(path).list().unwrap().iter().map(|file| file.size).sum()
}

#[test]
fn a_large_folder_comes_down_to_its_limit_a_window_at_a_time() {
    let (_parent, path, store) = fresh(100_000);
    crowd(&store, &path, 8 * eviction::WINDOW);
    let names: Vec<_> = (0..60).map(|index| store.for_jdk("code").with(index)).collect();
    for name in &names {
        let before = files(&path).len();
        assert!(store.write(name, &[b"x"]));
        assert!(files(&path).len() + eviction::WINDOW / 4 >= before);
    }
    assert!((90_000..101_000).contains(&size_of_folder(&path)), "{}", size_of_folder(&path));
    assert!(names.iter().all(|name| store.has(name)));
    let folder = Folder::at(&path);
    folder.clear(&folder.list().unwrap()).unwrap();
    assert!(files(&path).is_empty());
}

#[test]
fn a_damaged_tally_is_corrected_and_evicts_little() {
    let (_parent, path, store) = fresh(1 << 30);
    crowd(&store, &path, 2 * eviction::WINDOW);
    for damage in [&[0xff; 24][..], &[0x7f; 24], b"short"] {
        fs::write(path.join(eviction::TALLY), damage).unwrap();
        (0..8).for_each(|_| assert!(store.write(&store.for_jdk("code"), &[b"x"])));
    }
    assert!(files(&path).len() > eviction::WINDOW);
}

#[test]
fn a_remote_folder_has_a_local_stand_in() {
    let parent = tempfile::tempdir().unwrap();
    let [remote, absent, local, other] = ["remote", "absent", "local", "other"].map(|name| parent.path().join(name));
    [&remote, &local, &other].iter().for_each(|place| fs::create_dir(place).unwrap());
    let choose = |wanted: &Path, user, places: &[&Path]| {
        location::choose(wanted.to_owned(), user, places, |path| path.starts_with(&remote))
    };
    let (wanted, places) = (remote.join("brolga"), [&*remote, &absent, &local, &other]);
    assert_eq!(choose(&other, 1, &places), other);
    assert_eq!(choose(&wanted, 1, &places[..2]), wanted);
    let chosen = choose(&wanted, 1, &places);
    assert_eq!(chosen.parent(), Some(&*local));
    assert!(chosen != choose(&wanted, 2, &places) && chosen != choose(&remote.join("else"), 1, &places));
    std::os::unix::fs::symlink(&remote, &chosen).unwrap();
    assert_eq!(choose(&wanted, 1, &places).parent(), Some(&*other));
}

#[test]
fn a_ledger_grows_only_by_what_is_worth_it_and_drops_what_is_unused() {
    let (_parent, _, store) = fresh(1 << 30);
    let run = |action: &dyn Fn(&Ledger)| {
        let ledger = Ledger::open(&store, store.for_application("notes"));
        action(&ledger);
        ledger.save(&store, 2);
    };
    let [a, b, c, d] = [b"a", b"b", b"c", b"d"].map(|name| Key::of(name));
    run(&|ledger| [a, b].iter().for_each(|&key| ledger.insert(key, b"", 1)));
    run(&|ledger| ledger.insert(c, b"cheap", 1));
    run(&|ledger| ledger.insert(a, b"new", 2));
    run(&|ledger| assert_eq!([a, b, c].map(|key| ledger.get(key)), [Some(&b"new"[..]), Some(b""), None]));
    run(&|ledger| ledger.insert(d, &vec![0; 4 << 20], ledger.get(a).unwrap().len()));
    run(&|ledger| assert_eq!([a, b, d].map(|key| ledger.get(key).is_some()), [true, false, true]));
}

#[test]
fn a_reader_sees_one_writer_whole() {
    let (_parent, _, store) = fresh(1 << 30);
    let name = store.for_jdk("code");
    std::thread::scope(|scope| {
        for writer in 0..4 {
            let (store, name) = (&store, &name);
            scope.spawn(move || {
                for _ in 0..20 {
                    assert!(store.write(name, &[&[writer; 5000], &[writer; 5000]]));
                    let entry = store.read(name).unwrap();
                    assert_eq!(*entry, [entry[0]; 10_000]);
                }
            });
        }
    });
}
