//! How much memory there is, and who uses it, where the system tells.

use std::collections::HashMap;
use std::fs;
use std::path::Path;

/// This process's memory.
pub fn resident_bytes() -> Option<u64> {
    field("/proc/self/status", "VmRSS:")
}

/// Keeps what one thread frees for the next. Call it before there is a second thread.
pub fn share_one_heap() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: it takes numbers, and changes only where later blocks go.
    unsafe {
        libc::mallopt(libc::M_ARENA_MAX, 1);
    }
}

/// Gives freed memory back to the system, which glibc seldom does by itself.
pub fn release_memory() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: it touches only memory that is free.
    unsafe {
        libc::malloc_trim(0);
    }
}

/// The machine's memory, or this cgroup's if that is less.
pub fn available_bytes() -> Option<u64> {
    let own = fs::read_to_string("/proc/self/cgroup").unwrap_or_default();
    let own = own.lines().find_map(|line| line.strip_prefix("0::/")).unwrap_or_default();
    let groups = Path::new(own)
        .ancestors()
        .map(|group| Path::new("/sys/fs/cgroup").join(group).join("memory.max"));
    let files = groups.chain(["/sys/fs/cgroup/memory/memory.limit_in_bytes".into()]);
    let limits = files.filter_map(|file| fs::read_to_string(file).ok()?.trim().parse().ok());
    limits.chain(field("/proc/meminfo", "MemTotal:")).min()
}

/// The memory of a process and all that it has started.
pub fn family_bytes(pid: u32) -> Option<u64> {
    let (mut waiting, mut sizes) = (vec![pid], HashMap::new());
    while let Some(pid) = waiting.pop().filter(|pid| !sizes.contains_key(pid)) {
        sizes.insert(pid, field(&format!("/proc/{pid}/status"), "VmRSS:"));
        for task in fs::read_dir(format!("/proc/{pid}/task")).into_iter().flatten().flatten() {
            let children = fs::read_to_string(task.path().join("children")).unwrap_or_default();
            waiting.extend(children.split_whitespace().filter_map(|word| word.parse::<u32>().ok()));
        }
    }
    sizes.into_values().flatten().reduce(u64::saturating_add)
}

fn field(file: &str, name: &str) -> Option<u64> {
    if !cfg!(target_os = "linux") {
        return None;
    }
    let text = fs::read_to_string(file).ok()?;
    let kilobytes = text.lines().find_map(|line| line.strip_prefix(name))?;
    Some(kilobytes.trim_end_matches("kB").trim().parse::<u64>().ok()? * 1024)
}
