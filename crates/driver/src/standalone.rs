//! Programs that leave Tensure: as MLIR text, and as a shared library with a C header.

use std::io::Write;
use std::path::{Path, PathBuf};

use tensure_ir::{Dim, Result, Sizes, ensure, error};
use tensure_syntax::file::{Draft, coincide};

use crate::optimize::choose;
use crate::pipeline::erase_rules;
use crate::scope::located;
use crate::{Backend, Checked, Options, TYPICAL_SIZE};

impl Checked {
    /// The program as written, for all its sizes.
    pub fn to_mlir(&self) -> Result<String> {
        tensure_mlir::to_mlir(self.program()).map_err(located)
    }

    /// Optimizes the program and writes it to `path` as a library, for all values of the sizes
    /// that are not `fixed`. Gives the path of its header. A failure leaves both files as they were.
    pub fn build(
        &self,
        path: &Path,
        fixed: &[(String, i64)],
        options: &Options,
    ) -> Result<PathBuf> {
        let (options, header) = (self.options(options), path.with_extension("h"));
        let build = || {
            let is_plain = !matches!(options.backend, Backend::Iree(_)) && !options.debug_nans;
            ensure!(
                is_plain,
                InvalidArgument,
                "a library has neither the iree backend nor debug_nans"
            );
            let stem = path.file_stem().map(|stem| stem.to_string_lossy());
            let Some(stem) = stem.filter(|_| !coincide(path, &header)) else {
                return Err(error!(InvalidArgument, "{} cannot name a library", path.display())
                    .with_help("give a path such as libmodel.so; the header goes beside it"));
            };
            let name = stem.strip_prefix("lib").filter(|name| !name.is_empty()).unwrap_or(&stem);

            let typical = self.choose_sizes(fixed, vec![], TYPICAL_SIZE)?;
            let fixed: Sizes =
                fixed.iter().map(|(name, size)| (name.as_str().into(), Dim::from(*size))).collect();
            let program = erase_rules(&self.program().specialize(&fixed)?)?;
            let mut program = program.without_proven_checks()?;
            if !options.fuse && options.backend != Backend::Reference {
                program = choose(&program, &typical, &options)?.program;
            }
            let built = tensure_mlir::build(&program, name)?;
            let library = Draft::new(path, |file| file.write_all(&built.library))?;
            Draft::new(&header, |file| file.write_all(built.header.as_bytes()))?.commit()?;
            library.commit()
        };
        build().map_err(located).map(|()| header)
    }
}
