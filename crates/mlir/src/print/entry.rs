//! The function that a module exports: for each target, how sizes, arrays and the status go in and
//! come out.

use std::collections::BTreeSet;

use tensure_ir::{Code, DType, Program, Result, Symbol};

use super::array::{Array, mixed};
use super::carry::Arrays;
use super::checks::{claims_width, status_width};
use super::graph::Printer;
use super::sizes::Symbols;
use super::var::{OPAQUE_ZERO, Ty, Var};
use super::writer::{Id, Operand, list};

/// The name of a library's function in MLIR, which `shim.c` calls.
const LIBRARY_ENTRY: &str = "tensure_entry";

/// The head of the function, and how many numbers its status has.
pub type Signature = (String, usize);

/// The memory at `pointer` as a `memref` with the type of `like`, and as a tensor.
pub fn borrow<'w>(like: &Array<'w>, pointer: Id, is_writable: bool) -> (Operand, Array<'w>) {
    let (w, dtype, shape) = (like.w, like.dtype, &like.shape);
    let mut memory = Operand { id: pointer, ty: w.shaped("memref", dtype, shape) };
    if !shape.is_empty() {
        let strides = (1..=shape.len()).map(|axis| mixed(super::sizes::volume(w, &shape[axis..])));
        let (sizes, strides) = (list(shape.iter().copied().map(mixed)), list(strides));
        memory.id = w.pure(format!(
            "memref.reinterpret_cast {} to offset: [0], sizes: [{sizes}], strides: [{strides}] : {} to {}",
            w.name(pointer),
            w.shaped("memref", dtype, &[]),
            memory.ty,
        ));
    }
    // The op's own syntax has changed between versions of MLIR, and the generic one has not.
    let flags = if is_writable { "restrict, writable" } else { "restrict" };
    let (name, from, to) = (w.name(memory.id), &memory.ty, like.ty());
    let id =
        w.pure(format!("\"bufferization.to_tensor\"({name}) <{{{flags}}}> : ({from}) -> {to}"));
    (memory, Array::of_tensor(w, dtype, shape, id))
}

/// The order of a library's size parameters.
pub fn size_parameters(program: &Program) -> Result<Vec<Symbol>> {
    Ok(program.unknowns()?.into_iter().map(|unknown| unknown.symbol).collect())
}

impl<'w> Printer<'w> {
    fn is_positive(&self, symbol: &Symbol, context: (&Symbols<'w>, &mut Arrays<'w>)) {
        let claim = (context.0.get(symbol).ge(1), BTreeSet::from([symbol.clone()]));
        let text = if context.1.is_empty() {
            format!("{symbol} must be at least 1")
        } else {
            "a symbol is at least 1".into()
        };
        self.claim(context, claim, (Code::RequiresViolated, &text, "but"), None);
    }

    fn finish(&self, params: &[String], results: &[Array<'w>]) -> String {
        let results: Vec<_> = results.iter().map(Array::tensor).collect();
        self.w.line(format_args!("return {}", self.w.typed(&results)));
        format!("@main({}) -> ({})", list(params), list(results.iter().map(|result| &result.ty)))
    }

    /// Tensors in and out. The sizes are found from the arguments.
    pub fn text(&self, program: &Program) -> Result<Signature> {
        let (w, types) = (self.w, program.param_types());
        // Only whether each size is known matters to a type.
        let open = Var::new(w, w.fresh(), Ty::Index);
        let declare = |(param, ty): (&tensure_ir::Param, &tensure_ir::Type)| {
            let shape =
                ty.shape.iter().map(|dim| dim.as_constant().map_or(open, |size| w.index(size)));
            Operand {
                id: w.named(&param.name),
                ty: w.shaped("tensor", ty.dtype, &shape.collect::<Vec<_>>()),
            }
        };
        let params: Vec<_> = program.params().iter().zip(&types).map(declare).collect();
        let size = |(position, axis): (usize, usize)| {
            let Operand { id, ty } = &params[position];
            w.scalar(
                Ty::Index,
                format!("tensor.dim {}, {} : {ty}", w.name(*id), w.index(axis as i64)),
            )
        };

        let (mut symbols, status) = (Symbols::new(w), &mut vec![]);
        for unknown in program.unknowns()? {
            let value = symbols.solve(&unknown, unknown.axis.map_or(w.index(0), size));
            symbols = symbols.with(&unknown.symbol, value);
            self.is_positive(&unknown.symbol, (&symbols, status));
        }
        let (mut args, mut declared) = (vec![], vec![]);
        for (position, (param, ty)) in program.params().iter().zip(&types).enumerate() {
            let shape = symbols.shape(&ty.shape);
            let open = shape.iter().enumerate().filter(|(_, size)| size.known().is_none());
            let fits = open.fold(w.truth(true), |fits, (axis, &expected)| {
                let found = size((position, axis));
                if found.is(expected) { fits } else { fits & found.eq(expected) }
            });
            let text = format!("argument {} must be {ty}", param.name);
            self.claim(
                (&symbols, status),
                (fits, BTreeSet::new()),
                (Code::ShapeMismatch, &text, ""),
                None,
            );
            args.push(Array::of_tensor(w, ty.dtype, &shape, params[position].id));
            let bridged =
                w.element(ty.dtype).to_string() != ty.dtype.name() && ty.dtype != DType::Bool;
            let note = if bridged {
                format!(" {{tensure.dtype = \"{}\"}}", ty.dtype)
            } else {
                String::new()
            };
            declared.push(w.declared(&params[position..=position]) + &note);
        }
        self.admit(program, &symbols, status);
        Ok((self.finish(&declared, &self.run(program, &args, &symbols, status)), 0))
    }

    /// For a concrete program: the tensors that are not empty go in, and come out before the status.
    pub fn device(&self, program: &Program) -> Signature {
        let (w, symbols, mut declared) = (self.w, Symbols::new(self.w), vec![]);
        let zero = w.zero(DType::I32);
        w.line(format_args!("%{OPAQUE_ZERO} = util.optimization_barrier {zero} : i32"));
        let param = |param: &tensure_ir::Param| {
            let like = self.zeros(program.ty(param.value), &symbols);
            if like.is_empty() {
                return like;
            }
            let arg = Array::of_tensor(w, like.dtype, &like.shape, w.named(&param.name));
            declared.push(w.declared(&[arg.tensor()]));
            arg
        };
        let args: Arrays = program.params().iter().map(param).collect();
        let mut status = vec![Array::zeros(w, DType::I64, &[]); status_width(program)];
        let mut results = self.run(program, &args, &symbols, &mut status);
        results.retain(|result| !result.is_empty());
        (self.finish(&declared, &[&results[..], &status].concat()), status.len())
    }

    /// The sizes, and then pointers: to the arguments, the results, the status and the large
    /// constants.
    pub fn library(&self, program: &Program) -> Result<Signature> {
        let (w, mut declared) = (self.w, vec![]);
        let width = status_width(program).max(claims_width(program));
        let (mut symbols, mut status) =
            (Symbols::new(w), vec![Array::zeros(w, DType::I64, &[]); width]);
        for symbol in size_parameters(program)? {
            let value = Var::new(w, w.named(&symbol), Ty::Index);
            declared.push(w.declared(&[value.operand()]));
            symbols = symbols.with(&symbol, value);
            self.is_positive(&symbol, (&symbols, &mut status));
        }
        self.admit(program, &symbols, &mut status);

        let mut pointer = |id: Id, dtype| {
            declared.push(format!(
                "{}: {} {{llvm.noalias}}",
                w.name(id),
                w.shaped("memref", dtype, &[])
            ));
            id
        };
        let mut array = |name: &str, value| {
            let like = self.zeros(program.ty(value), &symbols);
            (pointer(w.named(name), like.dtype), like)
        };
        let args: Vec<_> =
            program.params().iter().map(|param| array(&param.name, param.value)).collect();
        let targets: Vec<_> =
            program.results().iter().map(|&value| array("result", value)).collect();
        let report = pointer(w.named("status"), DType::I64);

        let run = || {
            let open = |(id, like): &(Id, Array<'w>)| {
                if like.is_empty() { like.clone() } else { borrow(like, *id, false).1 }
            };
            let mut status = status.clone();
            let results = self.run(
                program,
                &args.iter().map(open).collect::<Vec<_>>(),
                &symbols,
                &mut status,
            );
            for (result, (id, like)) in
                results.iter().zip(&targets).filter(|(_, it)| !it.1.is_empty())
            {
                let (memory, target) = borrow(like, *id, true);
                let tensor = result.written_into(&target).tensor();
                let (from, to) = (w.name(tensor.id), w.name(memory.id));
                w.line(format_args!(
                    "bufferization.materialize_in_destination {from} in writable {to} : ({}, {}) -> ()",
                    tensor.ty, memory.ty
                ));
            }
            status
        };
        let status = w.either(self.passes(&status), &status, run, || status.clone());

        let cells = format!("memref<{width}xi64>");
        let view = w.name(w.pure(format!(
            "memref.reinterpret_cast {} to offset: [0], sizes: [{width}], strides: [1] : memref<i64> to {cells}",
            w.name(report)
        )));
        for (number, cell) in status.iter().zip(0..) {
            w.line(format_args!(
                "memref.store {}, {view}[{}] : {cells}",
                number.item(),
                w.index(cell)
            ));
        }
        w.line("return");
        self.constants.borrow().iter().for_each(|(literal, id)| _ = pointer(*id, literal.dtype()));
        Ok((format!("@{LIBRARY_ENTRY}({}) attributes {{llvm.bareptr}}", list(declared)), width))
    }
}
