//! Writes `proofs/Tensure/Statements` anew from the shipped laws.

use std::{fs, io};

use tensure_laws::Library;
use tensure_lean::{STATEMENTS, files, project};

fn main() -> io::Result<()> {
    let (folder, files) = (project().join(STATEMENTS), files(Library::shipped()));
    fs::create_dir_all(&folder)?;
    for entry in fs::read_dir(&folder)? {
        let entry = entry?;
        if !files.contains_key(&*entry.file_name().to_string_lossy()) {
            fs::remove_file(entry.path())?;
        }
    }
    files.iter().try_for_each(|(name, text)| fs::write(folder.join(name), text))
}
