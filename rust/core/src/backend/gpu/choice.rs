//! Which of the machine's OpenCL devices the parameters ask for.

use opencl3::device::{CL_DEVICE_TYPE_ALL, CL_DEVICE_TYPE_GPU, Device};
use opencl3::platform::get_platforms;

use crate::params::Params;
use crate::{Result, fail};

/// `gpu_platform_id` and `gpu_device_id`, where they are set.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Choice {
    platform: Option<usize>,
    device: Option<usize>,
}

/// A device that a driver offers.
struct Listed {
    platform: usize,
    index: usize,
    is_gpu: bool,
    name: String,
    device: Device,
}

impl Choice {
    /// `None` if the parameters ask for the CPU back end.
    pub fn of(params: &Params) -> Option<Self> {
        params.uses_gpu().then(|| Choice {
            platform: params.gpu_platform_id.try_into().ok(),
            device: params.gpu_device_id.try_into().ok(),
        })
    }

    pub(super) fn find(self) -> Result<Device> {
        Ok(self.among(&list_devices()?)?.device)
    }

    /// Both numbers together name any device. Otherwise only GPUs count, so that a driver which
    /// runs on the CPU is never taken by accident.
    fn among(self, all: &[Listed]) -> Result<&Listed> {
        let mut on_platform = all
            .iter()
            .filter(|each| self.platform.is_none_or(|wanted| each.platform == wanted));
        let found = match (self.platform, self.device) {
            (Some(_), Some(index)) => on_platform.find(|each| each.index == index),
            (_, index) => (on_platform.filter(|each| each.is_gpu)).nth(index.unwrap_or(0)),
        };
        if let Some(found) = found {
            return Ok(found);
        }
        let problem = match (self.platform, self.device) {
            (Some(platform), Some(device)) => {
                format!("no device with gpu_platform_id={platform} and gpu_device_id={device}")
            }
            (Some(platform), None) => format!("no GPU with gpu_platform_id={platform}"),
            (None, Some(device @ 1..)) => format!("no GPU with gpu_device_id={device}"),
            (None, _) => "no GPU".into(),
        };
        let describe = |each: &Listed| {
            let (kind, name) = (if each.is_gpu { "a" } else { "not a" }, &each.name);
            let (platform, index) = (each.platform, each.index);
            format!("gpu_platform_id={platform} gpu_device_id={index} is {name} ({kind} GPU)")
        };
        let devices = match all {
            [] => "its drivers list no device".into(),
            _ => Vec::from_iter(all.iter().map(describe)).join(", and "),
        };
        fail!(
            Device,
            "OpenCL finds {problem}; {devices}. Install the GPU's driver, name a device by both \
             numbers, or train with device=cpu"
        )
    }
}

fn list_devices() -> Result<Vec<Listed>> {
    let platforms = get_platforms().unwrap_or_default();
    if platforms.is_empty() {
        fail!(
            Device,
            "training on a GPU needs an OpenCL driver, and none was found; install your GPU's \
             driver with its OpenCL support, or train with device=cpu"
        );
    }
    let mut all = Vec::new();
    for (number, platform) in platforms.iter().enumerate() {
        // A driver whose hardware is absent must not hide the others' devices.
        let devices = platform.get_devices(CL_DEVICE_TYPE_ALL).unwrap_or_default();
        for (index, device) in devices.into_iter().map(Device::new).enumerate() {
            all.push(Listed {
                platform: number,
                index,
                is_gpu: (device.dev_type()).is_ok_and(|kinds| kinds & CL_DEVICE_TYPE_GPU != 0),
                name: device.name().unwrap_or_default(),
                device,
            });
        }
    }
    Ok(all)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_both_numbers_name_a_device_that_is_no_gpu() {
        let devices = [(0, 0, false), (1, 0, false), (1, 1, true), (2, 0, true)];
        let all = devices.map(|(platform, index, is_gpu)| Listed {
            platform,
            index,
            is_gpu,
            name: "some chip".into(),
            device: Device::new(std::ptr::null_mut()),
        });
        let pick = |platform, device| {
            let found = Choice { platform, device }.among(&all);
            found.map(|found| (found.platform, found.index))
        };
        assert_eq!(pick(None, None).unwrap(), (1, 1));
        assert_eq!(pick(None, Some(1)).unwrap(), (2, 0));
        assert_eq!(pick(Some(2), None).unwrap(), (2, 0));
        assert_eq!(pick(Some(1), Some(0)).unwrap(), (1, 0));
        let error = pick(Some(0), None).unwrap_err().to_string();
        assert!(error.contains("no GPU with gpu_platform_id=0"));
        assert!(error.contains("gpu_platform_id=2 gpu_device_id=0 is some chip (a GPU)"));
        assert!(pick(None, Some(2)).is_err() && pick(Some(2), Some(1)).is_err());
    }
}
