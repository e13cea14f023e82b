//! `contextree._native`: converts arguments, releases the GIL and maps errors. No algorithms.

use pyo3::prelude::*;
use pyo3::types::IntoPyDict;

mod analysis;
mod calls;
mod compression;
mod distributions;
mod memory;
mod model;
mod rl;
mod sequences;

type Register = fn(&Bound<'_, PyModule>) -> PyResult<()>;

#[pymodule]
fn _native(module: &Bound<'_, PyModule>) -> PyResult<()> {
    let py = module.py();
    let parts: [(&str, Register); 6] = [
        ("analysis", analysis::register),
        ("compression", compression::register),
        ("distributions", distributions::register),
        ("model", model::register),
        ("rl", rl::register),
        ("sequences", sequences::register),
    ];
    for (name, register) in parts {
        let path = format!("contextree._native.{name}");
        let part = PyModule::new(py, &path)?;
        register(&part)?;
        module.add(name, &part)?;
        // An extension is not a package, so `import` and pickle find its parts only here.
        py.import("sys")?.getattr("modules")?.set_item(path, part)?;
    }
    if let Ok(register_at_fork) = py.import("os")?.getattr("register_at_fork") {
        let hooks = [("after_in_child", wrap_pyfunction!(calls::count_fork, module)?)];
        register_at_fork.call((), Some(&hooks.into_py_dict(py)?))?;
    }
    module.add("__version__", env!("CARGO_PKG_VERSION"))
}
