//! The devices that IREE reaches, and how it is told to compile for each.

use std::fmt;
use std::str::FromStr;

use tensure_ir::{Error, Result, error};

use crate::tools::{Tool, Workshop};

/// Any Vulkan 1.3 device. IREE's default target lacks wide and narrow numbers, and each of its named
/// ones assumes a size of subgroup, which gives wrong sums on a device that has another.
const VULKAN: &str = "--iree-hal-target-device=#hal.device.target<\"vulkan\", [\
    #hal.executable.target<\"vulkan-spirv\", \"vulkan-spirv-fb\", {\
    iree_codegen.target_info = #iree_gpu.target<arch = \"\", features = \"spirv:v1.6,cap:Shader\", \
    wgp = <compute = fp64|fp32|int64|int32|int16|int8, storage = b64|b32|b16|b8, subgroup = none, \
    subgroup_size_choices = [32], max_workgroup_sizes = [128, 128, 64], \
    max_thread_count_per_workgroup = 128, max_workgroup_memory_bytes = 16384, \
    max_workgroup_counts = [65535, 65535, 65535]>>}>]> : !hal.device";

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Device {
    Cuda,
    Vulkan,
    #[default]
    Cpu,
}

impl Device {
    pub const ALL: [Self; 3] = [Self::Cpu, Self::Vulkan, Self::Cuda];

    pub fn name(self) -> &'static str {
        match self {
            Self::Cpu => "cpu",
            Self::Vulkan => "vulkan",
            Self::Cuda => "cuda",
        }
    }

    pub(super) fn driver(self) -> &'static str {
        if self == Self::Cpu { "local-task" } else { self.name() }
    }

    pub(super) fn flags(self) -> &'static [&'static str] {
        match self {
            Self::Cpu => &[
                "--iree-hal-target-device=local",
                "--iree-hal-local-target-device-backends=llvm-cpu",
                "--iree-llvmcpu-target-cpu=host",
            ],
            Self::Vulkan => &[VULKAN],
            // The driver compiles this PTX again for any later GPU.
            Self::Cuda => &["--iree-hal-target-device=cuda", "--iree-cuda-target=sm_80"],
        }
    }

    /// Fails unless IREE is installed, and finds such a device.
    pub fn find(self) -> Result<()> {
        Tool::IreeCompile.find().and(Tool::IreeRun.find())?;
        let found =
            Workshop::new()?.run(Tool::IreeRun, [format!("--list_devices={}", self.driver())]);
        if found.is_ok_and(|devices| devices.contains("://")) {
            return Ok(());
        }
        Err(error!(Unsupported, "IREE finds no {self} device").with_help(match self {
            Self::Cpu => "reinstall iree-base-runtime",
            Self::Vulkan => "install a Vulkan driver (`apt install mesa-vulkan-drivers`)",
            Self::Cuda => "use a machine with an NVIDIA GPU, Ampere or later, and its driver",
        }))
    }
}

impl fmt::Display for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl FromStr for Device {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        Self::ALL.into_iter().find(|device| device.name() == name).ok_or_else(|| {
            error!(InvalidArgument, "{name:?} is not a device")
                .with_help(r#"choose "cpu", "vulkan" or "cuda""#)
        })
    }
}
