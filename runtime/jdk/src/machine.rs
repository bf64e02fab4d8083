//! How much of the machine this process may use, counting a container's limits.

use std::fs;
use std::path::Path;

use brolga_runtime::memory::{is_limited, page_size, resource_limit};

/// The processors that the affinity mask allows.
pub fn processors() -> usize {
    // SAFETY: zero is a valid set, and its size is given. It is too small for a machine with over 1,024 processors.
    unsafe {
        let mut set: libc::cpu_set_t = std::mem::zeroed();
        match libc::sched_getaffinity(0, size_of_val(&set), &mut set) {
            0 => libc::CPU_COUNT(&set) as usize,
            _ => libc::sysconf(libc::_SC_NPROCESSORS_ONLN).max(1) as usize,
        }
    }
}

/// The machine's memory in bytes, whatever the control group allows.
pub fn physical_memory() -> usize {
    // SAFETY: `sysconf` has no preconditions.
    unsafe { libc::sysconf(libc::_SC_PHYS_PAGES) as usize * page_size() }
}

/// How many bytes the process may map, counting those that it never touches. Usually that is `usize::MAX`.
pub fn mappable_memory() -> usize {
    if !is_limited() {
        return usize::MAX;
    }
    let limits = [libc::RLIMIT_AS, libc::RLIMIT_DATA].map(resource_limit);
    limits.into_iter().fold(uncommitted_memory(&read_file).unwrap_or(usize::MAX), usize::min)
}

/// Raises the soft limit on open files to the hard one. Java has no way to do so, and servers count on it.
pub(crate) fn raise_open_file_limit() {
    let mut limit = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
    // SAFETY: `limit` is valid for both calls. If the second is refused, the limit stays.
    unsafe {
        if libc::getrlimit(libc::RLIMIT_NOFILE, &mut limit) == 0 && limit.rlim_cur < limit.rlim_max {
            limit.rlim_cur = limit.rlim_max;
            libc::setrlimit(libc::RLIMIT_NOFILE, &limit);
        }
    }
}

/// The tightest memory limit of this process's control group and its ancestors, in bytes.
pub fn container_memory() -> Option<usize> {
    memory_limit(&read_file)
}

/// The tightest quota of those groups, in processors. A fraction counts as one, as on HotSpot.
pub fn container_processors() -> Option<usize> {
    processor_limit(&read_file)
}

type Files<'a> = &'a dyn Fn(&Path) -> Option<String>;

fn read_file(path: &Path) -> Option<String> {
    fs::read_to_string(path).ok()
}

/// `None` unless the kernel is set never to overcommit.
fn uncommitted_memory(read: Files) -> Option<usize> {
    if read("/proc/sys/vm/overcommit_memory".as_ref())?.trim() != "2" {
        return None;
    }
    let table = read("/proc/meminfo".as_ref())?;
    let kilobytes = |name| number(table.lines().find_map(|line| line.strip_prefix(name))?);
    Some(kilobytes("CommitLimit:")?.saturating_sub(kilobytes("Committed_AS:")?) << 10)
}

/// The first word. The kernel's ways of saying that there is no limit, `max` and -1, are `None`.
fn number(text: &str) -> Option<usize> {
    text.split_whitespace().next()?.parse().ok()
}

fn memory_limit(read: Files) -> Option<usize> {
    tightest("memory", read, |folder, is_unified| {
        number(&read(&folder.join(if is_unified { "memory.max" } else { "memory.limit_in_bytes" }))?)
    })
}

fn processor_limit(read: Files) -> Option<usize> {
    tightest("cpu", read, |folder, is_unified| {
        let text = read(&folder.join(if is_unified { "cpu.max" } else { "cpu.cfs_quota_us" }))?;
        let quota = number(&text)?;
        let period = match is_unified {
            true => number(text.split_once(' ')?.1),
            false => number(&read(&folder.join("cpu.cfs_period_us"))?),
        };
        Some(quota.div_ceil(period?.max(1)).max(1))
    })
}

/// The least `limit` among the folders of this process's groups and their ancestors. It is told which are of version 2.
fn tightest(controller: &str, read: Files, limit: impl Fn(&Path, bool) -> Option<usize>) -> Option<usize> {
    let groups = read("/proc/self/cgroup".as_ref())?;
    let limits = groups.lines().filter_map(|line| {
        let (controllers, group) = line.split_once(':')?.1.split_once(":/")?;
        let name = controllers.split(',').find(|&name| name.is_empty() || name == controller)?;
        let mount = Path::new("/sys/fs/cgroup").join(name);
        // In a container the group's own folder is often mounted as the root, so the root counts as an ancestor.
        Path::new(group).ancestors().filter_map(|folder| limit(&mount.join(folder), name.is_empty())).min()
    });
    limits.min()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn among(files: &[(&str, &str)], question: fn(Files) -> Option<usize>) -> Option<usize> {
        question(&|path| files.iter().find(|file| Path::new(file.0) == path).map(|file| file.1.to_owned()))
    }

    fn limits(groups: &str, files: &[(&str, &str)]) -> [Option<usize>; 2] {
        let files = [files, &[("/proc/self/cgroup", groups)]].concat();
        [among(&files, memory_limit), among(&files, processor_limit)]
    }

    #[test]
    fn an_ancestor_limits_a_unified_group() {
        let files = [
            ("/sys/fs/cgroup/a/b/memory.max", "max\n"),
            ("/sys/fs/cgroup/a/b/cpu.max", "max 100000\n"),
            ("/sys/fs/cgroup/a/memory.max", "4096\n"),
            ("/sys/fs/cgroup/a/cpu.max", "150000 100000\n"),
        ];
        assert_eq!(limits("0::/a/b\n", &files), [Some(4096), Some(2)]);
        assert_eq!(limits("0::/c\n", &files), [None, None]);
    }

    #[test]
    fn a_legacy_group_may_be_mounted_as_the_root() {
        let files = [
            ("/sys/fs/cgroup/memory/memory.limit_in_bytes", "8192\n"),
            ("/sys/fs/cgroup/cpu/docker/cpu.cfs_quota_us", "-1\n"),
            ("/sys/fs/cgroup/cpu/cpu.cfs_quota_us", "125000\n"),
            ("/sys/fs/cgroup/cpu/cpu.cfs_period_us", "50000\n"),
        ];
        assert_eq!(limits("6:cpuset:/\n5:cpu,cpuacct:/docker/x\n4:memory:/docker/x\n", &files), [Some(8192), Some(3)]);
    }

    #[test]
    fn the_commit_limit_counts_only_without_overcommit() {
        let table = ("/proc/meminfo", "MemTotal:   9000 kB\nCommitLimit:    4500 kB\nCommitted_AS:    500 kB\n");
        let room = |mode| among(&[("/proc/sys/vm/overcommit_memory", mode), table], uncommitted_memory);
        assert_eq!(["0\n", "1\n", "2\n"].map(room), [None, None, Some(4000 << 10)]);
    }
}
