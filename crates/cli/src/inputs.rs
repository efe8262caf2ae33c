//! Turns the words `x=…` of the command line into the arguments of a program.

use std::io::{self, Write};
use std::path::Path;

use tensure_ir::{Code, Error, Param, Program, Result, Type, error};
use tensure_runtime::Tensor;

use crate::arguments::Call;
use crate::convert::Conversion;
use crate::files::{self, File, literal, table};

/// The argument of each parameter that `call` names, in the parameter's dtype.
pub(crate) fn read(program: &Program, call: &Call) -> Result<Vec<Option<Tensor>>> {
    let params = program.params();
    let (mut args, mut archives) = (vec![None; params.len()], vec![]);
    for word in &call.inputs {
        let value_of = |param: &Param| word.strip_prefix(&*param.name)?.strip_prefix('=');
        match params.iter().enumerate().find_map(|(at, param)| Some((at, value_of(param)?))) {
            Some((at, _)) if args[at].is_some() => {
                return Err(error!(InvalidArgument, "input {} is given twice", params[at].name));
            }
            Some((at, value)) => {
                let read =
                    |ty: &Type, to: &mut Conversion| named(value, &params[at].name, ty, call, to);
                args[at] = Some(argument(program, &params[at], read)?);
            }
            None if word.contains('=') && !Path::new(word).exists() => {
                let name = word.split('=').next().unwrap_or_default();
                return Err(
                    error!(InvalidArgument, "there is no input `{name}`").with_help(usage(program))
                );
            }
            None => archives.push(Path::new(word)),
        }
    }
    // An input that is named outright takes the place of an archive's.
    let is_named: Vec<_> = args.iter().map(Option::is_some).collect();
    for path in archives {
        let File::Archive(mut archive) = File::open(path)? else {
            let error = error!(InvalidArgument, "{} needs the name of an input", path.display());
            return Err(error.with_help(usage(program)));
        };
        let names = archive.names();
        for ((param, arg), &is_named) in params.iter().zip(&mut args).zip(&is_named) {
            if !is_named && names.iter().any(|name| *name == *param.name) {
                if arg.is_some() {
                    let name = &param.name;
                    return Err(error!(InvalidArgument, "input {name} is in two files")
                        .with_help(format!("choose one, as in {name}={}", path.display())));
                }
                let read = |ty: &Type, to: &mut Conversion| {
                    to.tensor(archive.read(&param.name, ty.dtype)?)
                };
                *arg = Some(argument(program, param, read)?);
            }
        }
    }
    Ok(args)
}

/// Demands an argument for every parameter.
pub(crate) fn complete(program: &Program, args: Vec<Option<Tensor>>) -> Result<Vec<Tensor>> {
    let missing = |param: &Param| {
        let error = error!(InvalidArgument, "input {} is missing", param.name);
        error.with_help(usage(program)).at(program.producer(param.value).location.as_ref())
    };
    program
        .params()
        .iter()
        .zip(args)
        .map(|(param, arg)| arg.ok_or_else(|| missing(param)))
        .collect()
}

fn usage(program: &Program) -> String {
    let inputs =
        program.params().iter().map(|param| format!("{}: {}", param.name, program.ty(param.value)));
    match program.params().first() {
        Some(Param { name, .. }) => {
            let inputs = inputs.collect::<Vec<_>>().join(", ");
            format!("the inputs are {inputs}; give each as {name}=FILE or {name}='[1, 2]'")
        }
        None => "the program has no inputs".into(),
    }
}

/// Reads the argument of `param`, and names it in whatever goes wrong.
fn argument(
    program: &Program,
    param: &Param,
    read: impl FnOnce(&Type, &mut Conversion) -> Result<Tensor>,
) -> Result<Tensor> {
    let ty = program.ty(param.value);
    let mut conversion = Conversion::to(ty.dtype);
    let tensor = read(ty, &mut conversion).map_err(|cause| {
        let declared = program
            .producer(param.value)
            .location
            .as_ref()
            .filter(|_| cause.code() != Code::BadFile);
        let error = Error::new(cause.code(), format!("input {}: {}", param.name, cause.message()));
        let error = error.at(cause.location()).at(declared);
        cause.help().into_iter().fold(error, Error::with_help)
    })?;
    if let Some(warning) = conversion.warning {
        writeln!(io::stderr(), "warning: input {}: {warning}", param.name).ok();
    }
    Ok(tensor)
}

/// The files that a word may name, whatever the program's inputs are called.
pub(crate) fn files_in(word: &str) -> impl Iterator<Item = &Path> {
    let values = word.match_indices('=').map(|(at, _)| file_and_array(&word[at + 1..]).0);
    values.chain([word]).map(Path::new).filter(|path| path.is_file())
}

/// Splits `FILE:ARRAY`, unless a file has that whole name.
fn file_and_array(value: &str) -> (&str, Option<&str>) {
    match value.rsplit_once(':') {
        Some((path, array)) if !Path::new(value).exists() && Path::new(path).is_file() => {
            (path, Some(array))
        }
        _ => (value, None),
    }
}

/// The tensor that `name=value` gives.
fn named(
    value: &str,
    name: &str,
    ty: &Type,
    call: &Call,
    conversion: &mut Conversion,
) -> Result<Tensor> {
    if literal::begins(value) {
        return literal::read(value, ty.rank(), conversion);
    }
    let (path, chosen) = file_and_array(value);
    match (File::open(Path::new(path))?, chosen) {
        (File::Archive(mut archive), _) => {
            let names = archive.names();
            let wanted = chosen.unwrap_or(if let [only] = &names[..] { only } else { name });
            if !names.iter().any(|name| name == wanted) {
                let shown = names.iter().take(20).cloned().collect::<Vec<_>>().join(", ");
                let help = format!("it has {shown}; choose one as in {name}={path}:ARRAY");
                return Err(error!(BadFile, "{path} has no array `{wanted}`").with_help(help));
            }
            conversion.tensor(archive.read(wanted, ty.dtype)?)
        }
        (_, Some(_)) => Err(error!(BadFile, "{path} holds one array, without a name")),
        (File::Npy(bytes), None) => {
            let tensor = files::npy::read(&mut &bytes[..], ty.dtype);
            conversion.tensor(tensor.map_err(|cause| files::unreadable(Path::new(path), cause))?)
        }
        (File::Text(text), None) if path.to_lowercase().ends_with(".json") => {
            literal::read(&text, ty.rank(), conversion)
        }
        (File::Text(text), None) => {
            table::Table { file: path, decimal: call.decimal, rank: ty.rank() }
                .read(&text, conversion)
        }
    }
}
