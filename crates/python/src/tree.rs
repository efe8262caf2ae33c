//! Nested containers, taken apart into leaves and put together again.
//!
//! A dictionary's entries go in the order of their sorted keys, so that equal dictionaries have
//! one structure.

use std::hash::{Hash, Hasher};
use std::sync::Arc;

use numpy::PyUntypedArray;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyFloat, PyInt, PyList, PyString, PyTuple, PyType};
use pyo3::{PyTraverseError, PyVisit};
use rustc_hash::FxHasher;
use smallvec::SmallVec;
use tensure_ir::{ensure, error};

use crate::failure::{Fallible, type_name};
use crate::fork::{Kept, intern};
use crate::memo::Memo;
use crate::statics;

/// Also stops a container that holds itself.
pub const MAX_DEPTH: usize = 200;

pub type Objects<'py> = SmallVec<[Bound<'py, PyAny>; 8]>;

/// The base of objects that hold no arrays, and so belong to the structure of a tree.
#[pyclass(frozen, subclass, module = "tensure._native")]
pub struct Static;

#[pymethods]
impl Static {
    #[new]
    #[pyo3(signature = (*_args, **_keywords))]
    fn new(_args: &Bound<'_, PyTuple>, _keywords: Option<&Bound<'_, PyDict>>) -> Self {
        Self
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Kind {
    Leaf,
    /// The label is the value itself.
    Static,
    Tuple,
    List,
    /// The label is the class.
    NamedTuple,
    /// The label is the class.
    Dataclass,
    /// The children are the keys, which are static, and then the values.
    Dict,
    /// As `Dict`, but unsorted.
    OrderedDict,
    /// As `Dict`. The label is the factory.
    DefaultDict,
}

struct Branch {
    kind: Kind,
    children: usize,
    label: Option<Py<PyAny>>,
}

impl Branch {
    fn matches(&self, other: &Self, py: Python<'_>) -> Fallible<bool> {
        let alike = (self.kind, self.children) == (other.kind, other.children);
        match (&self.label, &other.label) {
            (Some(a), Some(b)) if alike => statics::same(a.bind(py), b.bind(py), 0),
            _ => Ok(alike),
        }
    }
}

/// How the instances of a class are taken apart.
struct Class {
    kind: Kind,
    /// The names of a dataclass's fields, those marked `metadata={"static": True}` first.
    fields: Vec<Py<PyString>>,
    statics: usize,
}

fn classify(class: &Bound<'_, PyType>) -> PyResult<Arc<Class>> {
    static CLASSES: Memo<Arc<Class>> = Memo::new();
    let py = class.py();
    CLASSES.get(class, || {
        let (mut fields, mut statics) = (vec![], 0);
        let kind = if class.is_subclass_of::<Static>()? {
            Kind::Static
        } else if class.is_subclass_of::<PyTuple>()? && class.hasattr("_fields")? {
            Kind::NamedTuple
        } else if class.is(ordered_dict(py)?) {
            Kind::OrderedDict
        } else if class.is(default_dict(py)?) {
            Kind::DefaultDict
        } else if class.hasattr("__dataclass_fields__")? {
            for field in py.import("dataclasses")?.call_method1("fields", (class,))?.try_iter()? {
                let field = field?;
                let is_static =
                    field.getattr("metadata")?.call_method1("get", ("static",))?.is_truthy()?;
                let position = if is_static { statics } else { fields.len() };
                fields.insert(position, field.getattr("name")?.str()?.unbind());
                statics += usize::from(is_static);
            }
            Kind::Dataclass
        } else {
            Kind::Leaf
        };
        Ok(Arc::new(Class { kind, fields, statics }))
    })
}

fn ordered_dict(py: Python<'_>) -> PyResult<&Bound<'_, PyType>> {
    static CLASS: Kept<Py<PyType>> = Kept::new();
    CLASS.import(py, "collections", "OrderedDict")
}

fn default_dict(py: Python<'_>) -> PyResult<&Bound<'_, PyType>> {
    static CLASS: Kept<Py<PyType>> = Kept::new();
    CLASS.import(py, "collections", "defaultdict")
}

/// The values of a dataclass's fields; nothing for any other object.
pub fn dataclass_fields<'py>(object: &Bound<'py, PyAny>) -> PyResult<Objects<'py>> {
    classify(&object.get_type())?.fields.iter().map(|name| object.getattr(name)).collect()
}

/// The keys of `dict` in their canonical order, and then its values.
fn entries<'py>(dict: &Bound<'py, PyAny>, kind: Kind) -> PyResult<Objects<'py>> {
    let listed = || match dict.cast_exact::<PyDict>() {
        Ok(dict) => Ok(dict.keys()),
        Err(_) => PyList::new(dict.py(), dict.try_iter()?.collect::<PyResult<Vec<_>>>()?),
    };
    let mut keys = listed()?;
    if kind != Kind::OrderedDict && keys.sort().is_err() {
        keys = listed()?;
    }
    keys.iter().map(Ok).chain(keys.iter().map(|key| dict.get_item(key))).collect()
}

/// Takes one level of a tree apart.
fn open<'py>(tree: &Bound<'py, PyAny>) -> Fallible<(Branch, Objects<'py>)> {
    let class = || Some(tree.get_type().into_any());
    let (kind, label, children) = if tree.is_exact_instance_of::<PyUntypedArray>()
        || tree.is_exact_instance_of::<PyFloat>()
        || tree.is_exact_instance_of::<PyInt>()
    {
        (Kind::Leaf, None, Objects::new())
    } else if let Ok(tuple) = tree.cast_exact::<PyTuple>() {
        (Kind::Tuple, None, tuple.iter().collect())
    } else if let Ok(list) = tree.cast_exact::<PyList>() {
        (Kind::List, None, list.iter().collect())
    } else if tree.is_exact_instance_of::<PyDict>() {
        (Kind::Dict, None, entries(tree, Kind::Dict)?)
    } else {
        match if tree.is_none() { Kind::Static } else { classify(&tree.get_type())?.kind } {
            kind @ Kind::Static => (kind, Some(tree.clone()), Objects::new()),
            kind @ Kind::NamedTuple => (kind, class(), tree.cast::<PyTuple>()?.iter().collect()),
            kind @ Kind::Dataclass => (kind, class(), dataclass_fields(tree)?),
            kind @ Kind::OrderedDict => (kind, None, entries(tree, kind)?),
            kind @ Kind::DefaultDict => {
                (kind, Some(tree.getattr("default_factory")?), entries(tree, kind)?)
            }
            kind => (kind, None, Objects::new()),
        }
    };
    Ok((Branch { kind, children: children.len(), label: label.map(Bound::unbind) }, children))
}

/// Puts one level of a tree together.
fn close<'py>(
    py: Python<'py>,
    branch: &Branch,
    children: Objects<'py>,
) -> PyResult<Bound<'py, PyAny>> {
    let label = || branch.label.as_ref().expect("this kind has a label").bind(py);
    let object = || py.get_type::<PyAny>();
    let dict = match branch.kind {
        Kind::Leaf => unreachable!("a leaf has no parts"),
        Kind::Static => return Ok(label().clone()),
        Kind::Tuple => return Ok(PyTuple::new(py, children)?.into_any()),
        Kind::List => return Ok(PyList::new(py, children)?.into_any()),
        // Neither constructor runs, since the fields already went through it.
        Kind::NamedTuple => {
            let fields = (label(), PyTuple::new(py, children)?);
            return py.get_type::<PyTuple>().call_method1(intern!(py, "__new__"), fields);
        }
        Kind::Dataclass => {
            let instance = object().call_method1(intern!(py, "__new__"), (label(),))?;
            let set = object().getattr(intern!(py, "__setattr__"))?;
            for (name, value) in classify(label().cast()?)?.fields.iter().zip(children) {
                set.call1((&instance, name, value))?;
            }
            return Ok(instance);
        }
        Kind::Dict => PyDict::new(py).into_any(),
        Kind::OrderedDict => ordered_dict(py)?.call0()?,
        Kind::DefaultDict => default_dict(py)?.call1((label(),))?,
    };
    let (keys, values) = children.split_at(children.len() / 2);
    keys.iter().zip(values).try_for_each(|(key, value)| dict.set_item(key, value))?;
    Ok(dict)
}

/// A tree without its leaves: its branches, each before its children.
#[derive(Default)]
pub struct Skeleton(SmallVec<[Branch; 12]>);

/// A tree that is being taken apart.
#[derive(Default)]
pub struct Flattened<'py> {
    pub skeleton: Skeleton,
    pub leaves: Objects<'py>,
    is_leaf: Option<Bound<'py, PyAny>>,
}

impl<'py> Flattened<'py> {
    pub fn push(&mut self, tree: &Bound<'py, PyAny>) -> Fallible<()> {
        self.descend(tree, 0)
    }

    pub fn push_static(&mut self, value: &Bound<'py, PyAny>) {
        let label = Some(value.clone().unbind());
        self.skeleton.0.push(Branch { kind: Kind::Static, children: 0, label });
    }

    /// Starts a tuple of the next `length` trees.
    pub fn push_tuple(&mut self, length: usize) {
        self.skeleton.0.push(Branch { kind: Kind::Tuple, children: length, label: None });
    }

    /// Adds keyword arguments, as a dictionary.
    pub fn push_keywords(
        &mut self,
        keywords: Option<&Bound<'py, PyDict>>,
        is_static: impl Fn(&Bound<'py, PyAny>) -> PyResult<bool>,
    ) -> Fallible<()> {
        let entries = keywords.map(|keywords| entries(keywords, Kind::Dict)).transpose()?;
        let entries = entries.unwrap_or_default();
        self.skeleton.0.push(Branch { kind: Kind::Dict, children: entries.len(), label: None });
        let (names, values) = entries.split_at(entries.len() / 2);
        names.iter().for_each(|name| self.push_static(name));
        for (name, value) in names.iter().zip(values) {
            if is_static(name)? { self.push_static(value) } else { self.push(value)? }
        }
        Ok(())
    }

    fn descend(&mut self, tree: &Bound<'py, PyAny>, depth: usize) -> Fallible<()> {
        ensure!(depth < MAX_DEPTH, Limit, "containers are nested more than {MAX_DEPTH} deep");
        let (branch, children) = match &self.is_leaf {
            Some(is_leaf) if is_leaf.call1((tree,))?.is_truthy()? => {
                (Branch { kind: Kind::Leaf, children: 0, label: None }, Objects::new())
            }
            _ => open(tree)?,
        };
        if branch.kind == Kind::Leaf {
            self.leaves.push(tree.clone());
        }
        let (keys, values) = children.split_at(match branch.kind {
            Kind::Dict | Kind::OrderedDict | Kind::DefaultDict => children.len() / 2,
            Kind::Dataclass => classify(&tree.get_type())?.statics,
            Kind::Leaf | Kind::Static | Kind::Tuple | Kind::List | Kind::NamedTuple => 0,
        });
        self.skeleton.0.push(branch);
        keys.iter().for_each(|key| self.push_static(key));
        values.iter().try_for_each(|child| self.descend(child, depth + 1))
    }
}

impl Skeleton {
    pub fn hash(&self, py: Python<'_>, state: &mut impl Hasher) -> Fallible<()> {
        for branch in &self.0 {
            (branch.kind, branch.children).hash(state);
            if let (Kind::Static, Some(value)) = (branch.kind, &branch.label) {
                statics::hash(value.bind(py), state, 0)?;
            }
        }
        Ok(())
    }

    pub fn matches(&self, other: &Self, py: Python<'_>) -> Fallible<bool> {
        let mut pairs = self.0.iter().zip(&other.0);
        pairs.try_fold(self.0.len() == other.0.len(), |all, (a, b)| Ok(all && a.matches(b, py)?))
    }

    /// The tree with these leaves, of which there must be enough.
    pub fn fill<'py>(
        &self,
        py: Python<'py>,
        leaves: impl IntoIterator<Item = Bound<'py, PyAny>>,
    ) -> PyResult<Bound<'py, PyAny>> {
        fn next<'a, 'py>(
            py: Python<'py>,
            branches: &mut impl Iterator<Item = &'a Branch>,
            leaves: &mut impl Iterator<Item = Bound<'py, PyAny>>,
        ) -> PyResult<Bound<'py, PyAny>> {
            let branch = branches.next().expect("a skeleton holds every child");
            if branch.kind == Kind::Leaf {
                return Ok(leaves.next().expect("the leaves were counted"));
            }
            let children = (0..branch.children).map(|_| next(py, branches, leaves));
            close(py, branch, children.collect::<PyResult<_>>()?)
        }
        next(py, &mut self.0.iter(), &mut leaves.into_iter())
    }

    /// Collects what stands in `tree` at each leaf; false if it has other branches.
    fn select<'a, 'py>(
        branches: &mut impl Iterator<Item = &'a Branch>,
        tree: &Bound<'py, PyAny>,
        found: &mut Vec<Bound<'py, PyAny>>,
    ) -> Fallible<bool> {
        let (py, branch) = (tree.py(), branches.next().expect("a skeleton holds every child"));
        match (branch.kind, &branch.label) {
            (Kind::Leaf, _) => found.push(tree.clone()),
            (Kind::Static, Some(value)) => return statics::same(value.bind(py), tree, 0),
            _ => {
                let (other, children) = open(tree)?;
                return children.iter().try_fold(branch.matches(&other, py)?, |all, child| {
                    Ok(all && Self::select(branches, child, found)?)
                });
            }
        }
        Ok(true)
    }

    pub fn traverse(&self, visit: PyVisit<'_>) -> Result<(), PyTraverseError> {
        self.0.iter().try_for_each(|branch| visit.call(&branch.label))
    }
}

/// The shape of a tree, without its leaves.
#[pyclass(frozen, module = "tensure._native")]
pub struct Structure(pub Skeleton);

#[pymethods]
impl Structure {
    #[getter]
    pub fn num_leaves(&self) -> usize {
        self.0.0.iter().filter(|branch| branch.kind == Kind::Leaf).count()
    }

    /// The tree of this shape with these leaves.
    fn unflatten<'py>(&self, leaves: &Bound<'py, PyAny>) -> Fallible<Bound<'py, PyAny>> {
        let (py, leaves) = (leaves.py(), leaves.try_iter()?.collect::<PyResult<Objects>>()?);
        let (given, needed) = (leaves.len(), self.num_leaves());
        ensure!(given == needed, InvalidArgument, "{given} leaves do not fill a tree of {needed}");
        Ok(self.0.fill(py, leaves)?)
    }

    /// What stands in `tree` at each leaf of this shape, which may itself be a tree.
    fn flatten_up_to<'py>(&self, tree: &Bound<'py, PyAny>) -> Fallible<Vec<Bound<'py, PyAny>>> {
        let (py, mut found) = (tree.py(), vec![]);
        if Skeleton::select(&mut self.0.0.iter(), tree, &mut found)? {
            return Ok(found);
        }
        let (wanted, given) = (self.__repr__(py)?, flatten(tree, None)?.1.__repr__(py)?);
        let name = type_name(tree);
        Err(error!(InvalidArgument, "a {name} shaped as {given} does not match {wanted}").into())
    }

    fn __eq__(&self, other: &Self, py: Python<'_>) -> Fallible<bool> {
        self.0.matches(&other.0, py)
    }

    fn __hash__(&self, py: Python<'_>) -> Fallible<u64> {
        let mut hasher = FxHasher::default();
        self.0.hash(py, &mut hasher)?;
        Ok(hasher.finish())
    }

    /// Shows each leaf as `*`.
    fn __repr__(&self, py: Python<'_>) -> PyResult<String> {
        let stars = std::iter::repeat(intern!(py, "*").clone().into_any());
        Ok(self.0.fill(py, stars)?.repr()?.to_string_lossy().replace("'*'", "*"))
    }

    fn __traverse__(&self, visit: PyVisit<'_>) -> Result<(), PyTraverseError> {
        self.0.traverse(visit)
    }
}

/// The leaves of `tree` and its structure. `is_leaf` may stop the descent early.
#[pyfunction]
#[pyo3(signature = (tree, is_leaf = None))]
pub fn flatten<'py>(
    tree: &Bound<'py, PyAny>,
    is_leaf: Option<Bound<'py, PyAny>>,
) -> Fallible<(Vec<Bound<'py, PyAny>>, Structure)> {
    let mut flat = Flattened { is_leaf, ..Flattened::default() };
    flat.push(tree)?;
    Ok((flat.leaves.into_vec(), Structure(flat.skeleton)))
}
