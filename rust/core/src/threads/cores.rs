//! How many cores this process should use.

/// On Linux, this already follows the affinity mask and the CPU quota.
fn reported() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from)
}

#[cfg(not(any(windows, target_os = "macos")))]
pub(super) fn usable() -> usize {
    reported()
}

/// Threads get even shares of a step and wait for the slowest, so efficiency cores are left out.
#[cfg(target_os = "macos")]
pub(super) fn usable() -> usize {
    let efficient = macos::efficiency_cores().unwrap_or(0);
    reported().saturating_sub(efficient).max(1)
}

/// Here the standard library counts one group of up to 64 processors, whatever the process may use.
#[cfg(windows)]
pub(super) fn usable() -> usize {
    let allowed = windows::in_affinity_mask()
        .or_else(windows::in_processor_groups)
        .unwrap_or_else(reported);
    allowed.min(windows::quota().unwrap_or(allowed)).max(1)
}

#[cfg(target_os = "macos")]
mod macos {
    use std::ffi::CString;

    /// `None` if there are none. They are the last of the performance levels.
    pub fn efficiency_cores() -> Option<usize> {
        let last = number("hw.nperflevels")?.checked_sub(1)?;
        let name = sysctl::<64>(&format!("hw.perflevel{last}.name"))?;
        number(&format!("hw.perflevel{last}.logicalcpu"))
            .filter(|_| name.starts_with(b"Efficiency"))
    }

    fn number(name: &str) -> Option<usize> {
        sysctl(name).map(|bytes| u32::from_ne_bytes(bytes) as usize)
    }

    fn sysctl<const LEN: usize>(name: &str) -> Option<[u8; LEN]> {
        let (name, mut value, mut len) = (CString::new(name).ok()?, [0; LEN], LEN);
        let (out, no_new_value) = (value.as_mut_ptr().cast(), std::ptr::null_mut());
        // SAFETY: the name ends in a zero, and the call writes at most `len` bytes to `out`.
        let status = unsafe { libc::sysctlbyname(name.as_ptr(), out, &mut len, no_new_value, 0) };
        (status == 0).then_some(value)
    }
}

#[cfg(windows)]
mod windows {
    use std::ptr::null_mut;

    use windows_sys::Win32::System::JobObjects::{
        JOB_OBJECT_CPU_RATE_CONTROL_HARD_CAP, JobObjectCpuRateControlInformation,
        QueryInformationJobObject,
    };
    use windows_sys::Win32::System::Threading::{
        ALL_PROCESSOR_GROUPS, GetActiveProcessorCount, GetActiveProcessorGroupCount,
        GetCurrentProcess, GetProcessAffinityMask, GetProcessGroupAffinity,
    };

    /// `None` unless the process is confined to a part of its group.
    pub fn in_affinity_mask() -> Option<usize> {
        let (mut own, mut all) = (0, 0);
        // SAFETY: the handle is always valid, and both pointers are to integers of the right size.
        let status = unsafe { GetProcessAffinityMask(GetCurrentProcess(), &mut own, &mut all) };
        (status != 0 && own != all).then_some(own.count_ones() as usize)
    }

    /// `None` on a machine with one group. A process spans all groups only since Windows 11.
    pub fn in_processor_groups() -> Option<usize> {
        // SAFETY: the call takes nothing.
        let mut count = Some(unsafe { GetActiveProcessorGroupCount() }).filter(|&all| all > 1)?;
        let mut groups = vec![0; count.into()];
        // SAFETY: the handle is always valid, and `groups` has room for `count` numbers.
        let status = unsafe {
            GetProcessGroupAffinity(GetCurrentProcess(), &mut count, groups.as_mut_ptr())
        };
        groups.truncate(count.into());
        (status != 0).then(|| groups.into_iter().map(processors).sum())
    }

    /// The cap of the process's job, such as a container's, in whole processors.
    pub fn quota() -> Option<usize> {
        // The flags, and the share of the whole machine in ten-thousandths.
        let mut control = [0u32; 2];
        let (out, len) = (control.as_mut_ptr().cast(), size_of_val(&control) as u32);
        let class = JobObjectCpuRateControlInformation;
        // SAFETY: a null handle means the caller's job, and the call writes at most `len` bytes.
        let status = unsafe { QueryInformationJobObject(null_mut(), class, out, len, null_mut()) };
        let [flags, rate] = control;
        (status != 0 && flags & JOB_OBJECT_CPU_RATE_CONTROL_HARD_CAP != 0)
            .then(|| (processors(ALL_PROCESSOR_GROUPS) * rate as usize).div_ceil(10_000))
    }

    fn processors(group: u16) -> usize {
        // SAFETY: the call takes any number, and gives 0 if it is not a group's.
        unsafe { GetActiveProcessorCount(group) as usize }
    }

    #[test]
    fn the_affinity_mask_limits_the_count() {
        use windows_sys::Win32::System::Threading::SetProcessAffinityMask;

        let (before, mut own, mut all) = (super::usable(), 0, 0);
        // SAFETY: as in `in_affinity_mask`. Setting a mask touches no memory.
        let confined = unsafe {
            GetProcessAffinityMask(GetCurrentProcess(), &mut own, &mut all);
            SetProcessAffinityMask(GetCurrentProcess(), 1 << own.trailing_zeros());
            let confined = super::usable();
            SetProcessAffinityMask(GetCurrentProcess(), own);
            confined
        };
        assert_eq!((confined, super::usable()), (1, before));
    }
}
