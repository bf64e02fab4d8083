//! Keeps the cache off network file systems.
//!
//! There, each file that a start opens costs a round trip, owners and modes may be made up, and a mapped file's pages
//! vanish when another host replaces it, which ends the process. Nor would hosts share anything: an entry belongs to
//! one installation of a JDK. So a folder on such a file system is stood in for by one on this host.

use std::path::{Path, PathBuf};

use crate::Key;

/// The magic numbers of `statfs`.
const REMOTE: [u32; 14] = [
    0x0000_6969, // NFS
    0x0000_517b, // SMB
    0xfe53_4d42, // SMB 2
    0xff53_4d42, // CIFS
    0x5346_414f, // OpenAFS
    0x6b41_4653, // kAFS
    0x00c3_6400, // Ceph
    0x0bd0_0bd0, // Lustre
    0x4750_4653, // GPFS
    0x1983_0326, // BeeGFS
    0x0116_1970, // GFS2
    0x7461_636f, // OCFS2
    0x0102_1997, // 9P
    0x6573_5546, // FUSE, such as sshfs, GlusterFS and virtiofs
];

/// The first survives a restart.
pub(crate) const LOCAL_PLACES: [&str; 2] = ["/var/tmp", "/tmp"];

/// Whether a folder is on a network file system, or would be made on one.
pub(crate) fn is_remote(path: &Path) -> bool {
    let status = path.ancestors().find_map(|folder| rustix::fs::statfs(folder).ok());
    status.is_some_and(|status| REMOTE.contains(&(status.f_type as u32)))
}

/// The folder to use in place of `wanted`. Where every place is remote, as in some sandboxes, that is `wanted` itself.
pub(crate) fn choose(wanted: PathBuf, user: u32, places: &[&Path], is_remote: impl Fn(&Path) -> bool) -> PathBuf {
    if !is_remote(&wanted) {
        return wanted;
    }
    let name = format!("brolga-{user}-{}", Key::of(wanted.as_os_str().as_encoded_bytes()));
    let is_writable = |place: &Path| rustix::fs::access(place, rustix::fs::Access::WRITE_OK).is_ok();
    // Anybody can make a name there. A folder of another user's is refused later, like any other.
    let fits = |place: &&&Path| is_writable(place) && !is_remote(place) && !place.join(&name).is_symlink();
    places.iter().find(fits).map_or(wanted, |place| place.join(&name))
}
