//! The programs that laws are looked for in. Each is concrete, and is what the optimizer would be
//! given for one call.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};
use tensure_driver::{Checked, ProgramFile};
use tensure_ir::{Program, Result, ensure, error};

/// What the programs in a directory end in.
const EXTENSIONS: [&str; 3] = ["onnx", "tsr", "tsp"];

#[derive(Clone, Debug)]
pub struct Member {
    pub name: String,
    pub program: Program,
}

/// Distinct programs, in an order that depends only on what they compute.
#[derive(Clone, Debug)]
pub struct Corpus {
    members: Vec<Member>,
    digest: String,
}

impl Corpus {
    /// A symbol takes its value from `sizes`, or else a typical one.
    pub fn new(
        programs: impl IntoIterator<Item = (String, Checked)>,
        sizes: &[(String, i64)],
    ) -> Result<Self> {
        let (mut members, mut named) = (vec![], BTreeSet::new());
        for (name, checked) in programs {
            let symbols = checked.program().symbols();
            let mut own = sizes.to_vec();
            own.retain(|(size, _)| symbols.contains(size.as_str()));
            let program = checked.typical(&own)?;
            members.push((tensure_laws::digest_of(&program), Member { name, program }));
            named.extend(symbols);
        }
        if let Some((size, _)) = sizes.iter().find(|(size, _)| !named.contains(size.as_str())) {
            return Err(error!(InvalidArgument, "no program of the corpus has a size `{size}`"));
        }
        members.sort_by(|a, b| (&a.0, &a.1.name).cmp(&(&b.0, &b.1.name)));
        members.dedup_by(|a, b| a.0 == b.0);
        let hasher = members.iter().fold(Sha256::new(), |hasher, (digest, Member { name, .. })| {
            hasher.chain_update(format!("{digest} {name:?}\n"))
        });
        let members = members.into_iter().map(|(_, member)| member).collect();
        Ok(Self { members, digest: format!("{:x}", hasher.finalize()) })
    }

    /// Reads each file, and the programs in each directory and below it. A member is named by the
    /// last part of its path, so a corpus that is moved stays the same corpus.
    pub fn load(paths: &[PathBuf], sizes: &[(String, i64)]) -> Result<Self> {
        let load = |path: PathBuf| {
            let name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
            Ok((name, ProgramFile::open(&path)?.load(false)?.checked))
        };
        Self::new(Self::files(paths)?.into_iter().map(load).collect::<Result<Vec<_>>>()?, sizes)
    }

    /// The files that [`Corpus::load`] reads.
    pub fn files(paths: &[PathBuf]) -> Result<Vec<PathBuf>> {
        ensure!(!paths.is_empty(), InvalidArgument, "a corpus needs at least one program");
        let mut files = vec![];
        for path in paths {
            let found = if path.is_dir() { programs_in(path)? } else { vec![path.clone()] };
            if found.is_empty() {
                let error = error!(BadFile, "{} holds no program", path.display());
                return Err(
                    error.with_help(format!("their names end in .{}", EXTENSIONS.join(", .")))
                );
            }
            files.extend(found);
        }
        Ok(files)
    }

    pub fn members(&self) -> &[Member] {
        &self.members
    }

    /// SHA-256 of the members and their names.
    pub fn digest(&self) -> &str {
        &self.digest
    }
}

/// Hidden entries are passed over, and links to directories are not followed.
fn programs_in(directory: &Path) -> Result<Vec<PathBuf>> {
    let (mut pending, mut found) = (vec![directory.to_owned()], vec![]);
    while let Some(directory) = pending.pop() {
        let unreadable = |cause| error!(BadFile, "cannot read {}: {cause}", directory.display());
        for entry in fs::read_dir(&directory).map_err(unreadable)? {
            let entry = entry.map_err(unreadable)?;
            let path = entry.path();
            let extension = path.extension().unwrap_or_default();
            if entry.file_name().as_encoded_bytes().starts_with(b".") {
                continue;
            } else if entry.file_type().map_err(unreadable)?.is_dir() {
                pending.push(path);
            } else if EXTENSIONS.iter().any(|known| extension.eq_ignore_ascii_case(known)) {
                found.push(path);
            }
        }
    }
    found.sort();
    Ok(found)
}
