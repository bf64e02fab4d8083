//! How much of the machine this process may use, counting a container's limits.

use std::fs;
use std::num::NonZero;
use std::path::Path;

use brolga_runtime::memory::page_size;

/// The processors that the affinity mask and the control group's quota allow.
pub fn processors() -> usize {
    std::thread::available_parallelism().map_or(1, NonZero::get)
}

/// The machine's memory in bytes, whatever the control group allows.
pub fn physical_memory() -> usize {
    // SAFETY: `sysconf` has no preconditions.
    unsafe { libc::sysconf(libc::_SC_PHYS_PAGES) as usize * page_size() }
}

/// The tightest memory limit of this process's control group and its ancestors, in bytes.
pub fn container_memory() -> Option<usize> {
    let groups = fs::read_to_string("/proc/self/cgroup").ok()?;
    memory_limit(&groups, |file| fs::read_to_string(file).ok())
}

fn memory_limit(groups: &str, read: impl Fn(&Path) -> Option<String>) -> Option<usize> {
    let limits = groups.lines().filter_map(|line| {
        let (controllers, group) = line.split_once(':')?.1.split_once(":/")?;
        let (mount, file) = match controllers {
            "" => ("/sys/fs/cgroup", "memory.max"),
            _ if controllers.split(',').any(|name| name == "memory") => {
                ("/sys/fs/cgroup/memory", "memory.limit_in_bytes")
            }
            _ => return None,
        };
        // In a container the group's own folder is often mounted as the root, so the root counts as an ancestor.
        let files = Path::new(group).ancestors().map(|folder| Path::new(mount).join(folder).join(file));
        files.filter_map(|file| read(&file)?.trim().parse().ok()).min()
    });
    limits.min()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn limit(groups: &str, files: &[(&str, &str)]) -> Option<usize> {
        memory_limit(groups, |path| files.iter().find(|file| Path::new(file.0) == path).map(|file| file.1.to_owned()))
    }

    #[test]
    fn an_ancestor_limits_a_unified_group() {
        let files = [("/sys/fs/cgroup/a/b/memory.max", "max\n"), ("/sys/fs/cgroup/a/memory.max", "4096\n")];
        assert_eq!(limit("0::/a/b\n", &files), Some(4096));
        assert_eq!(limit("0::/c\n", &files), None);
    }

    #[test]
    fn a_legacy_group_may_be_mounted_as_the_root() {
        let files = [("/sys/fs/cgroup/memory/memory.limit_in_bytes", "8192\n")];
        assert_eq!(limit("5:cpu:/docker/x\n4:memory:/docker/x\n", &files), Some(8192));
    }
}
