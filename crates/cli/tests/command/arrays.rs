//! `.npy`, `.npz` and `.safetensors` files.

use std::io::{Cursor, Write};

use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipWriter};

use crate::Folder;

fn npy(descr: &str, fortran: &str, shape: &str, elements: &[u8]) -> Vec<u8> {
    let header = format!("{{'descr': {descr}, 'fortran_order': {fortran}, 'shape': {shape}, }}\n");
    [b"\x93NUMPY\x01\x00", &(header.len() as u16).to_le_bytes()[..], header.as_bytes(), elements]
        .concat()
}

fn npz(method: CompressionMethod, arrays: &[(&str, u8)]) -> Vec<u8> {
    let mut archive = ZipWriter::new(Cursor::new(vec![]));
    for (name, value) in arrays {
        archive
            .start_file(
                format!("{name}.npy"),
                SimpleFileOptions::default().compression_method(method),
            )
            .unwrap();
        archive.write_all(&npy("'|u1'", "False", "()", &[*value])).unwrap();
    }
    archive.finish().unwrap().into_inner()
}

fn safetensors(dtype: &str, shape: &str, elements: &[u8]) -> Vec<u8> {
    let header = format!(
        r#"{{"x":{{"dtype":"{dtype}","shape":{shape},"data_offsets":[0,{}]}}}}"#,
        elements.len()
    );
    [&(header.len() as u64).to_le_bytes()[..], header.as_bytes(), elements].concat()
}

#[test]
fn npy_in_any_order_of_bytes_and_axes() {
    let folder = Folder::echo("i32 a b c");
    let big: Vec<_> = (0..12).flat_map(i16::to_be_bytes).collect();
    folder.write("x.npy", npy("'>i2'", "True", "(2, 3, 2)", &big));
    folder.run("x=x.npy").prints("[[[[0, 6], [2, 8], [4, 10]], [[1, 7], [3, 9], [5, 11]]]]");
    folder.write("x.npy", npy("'<f8'", "False", "(1L, 1L, 1L)", &7f64.to_le_bytes()));
    folder.run("x=x.npy").prints("[[[[7]]]]");
}

#[test]
fn untyped_bytes_are_read_only_as_a_dtype_that_numpy_lacks() {
    let file = npy("'<V2'", "False", "(1,)", &[0xc0, 0x3f]);
    let [narrow, half] = ["bf16 n", "f16 n"].map(Folder::echo);
    [&narrow, &half].iter().for_each(|folder| folder.write("x.npy", &file));
    narrow.run("x=x.npy").prints("[[1.5]]");
    half.run("x=x.npy").fails("BAD_FILE", "<V2");
}

#[test]
fn a_file_of_another_dtype_loses_nothing_in_silence() {
    let read = |ty: &str, descr: &str, element: [u8; 8]| {
        let folder = Folder::echo(ty);
        folder.write("x.npy", npy(descr, "False", "()", &element));
        folder.run("x=x.npy")
    };
    read("f32", "'<f8'", 0.1f64.to_le_bytes()).prints("[0.1]");
    read("f32", "'<f8'", f64::INFINITY.to_le_bytes()).prints(r#"["Infinity"]"#);
    read("f32", "'<f8'", 1e300f64.to_le_bytes()).fails("DTYPE", "beyond the range");
    read("i64", "'<f8'", 0.5f64.to_le_bytes()).fails("DTYPE", "0.5 is not a value of i64");
    read("i64", "'<f8'", 2f64.powi(63).to_le_bytes()).fails("DTYPE", "not a value of i64");
    read("u32", "'<i8'", (-1i64).to_le_bytes()).fails("DTYPE", "-1 is not a value of u32");
    assert!(read("f64", "'<i8'", i64::MAX.to_le_bytes()).stderr.starts_with("warning"));
}

#[test]
fn damaged_and_unsafe_files_are_refused() {
    let folder = Folder::echo("f32 n");
    for (name, contents, cause) in [
        ("x.npy", npy("'|O'", "False", "(1,)", b"\x80\x04N."), "pickled"),
        ("x.npy", npy("[('a', '<f4')]", "False", "(1,)", &[0; 4]), "records"),
        ("x.npy", npy("'<c8'", "False", "(1,)", &[0; 8]), "<c8"),
        ("x.npy", npy("'<f4'", "False", "(1000000000000,)", &[0; 4]), "cut short"),
        ("x.npy", npy("'<f4'", "False", "(4294967296, 4294967296)", &[]), "limit"),
        ("x.npy", npy("'<f4'", "False", "(-1,)", &[]), "malformed"),
        ("x.npy", npy("'<f4'", "False", "(1,)", &[0; 8]), "more bytes follow"),
        ("x.npy", b"\x93NUMPY\x02\x00\xff\xff\xff\xff".into(), "cut short"),
        ("x.npy", vec![], "signature"),
        ("x.npz", npz(CompressionMethod::Stored, &[("x", 1)])[..90].into(), "x.npz"),
        ("x.safetensors", safetensors("F32", "[1000000000000]", &[0; 4]), "x.safetensors"),
        ("x.safetensors", vec![0xff; 16], "x.safetensors"),
    ] {
        folder.write(name, contents);
        folder.run(&format!("x={name}")).fails("BAD_FILE", cause);
    }
}

#[test]
fn an_archive_with_a_wrong_checksum_is_refused() {
    let (folder, mut bytes) = (Folder::echo("u8"), npz(CompressionMethod::Stored, &[("x", 1)]));
    let element = bytes.windows(3).position(|window| window == b"}\n\x01").unwrap() + 2;
    bytes[element] = 2;
    folder.write("x.npz", bytes);
    folder.run("x=x.npz").fails("BAD_FILE", "checksum");
}

#[test]
fn arrays_of_an_archive_are_chosen_by_name() {
    let folder = Folder::with("(def main ((x u8) (y u8)) (tuple x y))");
    folder.write("all.npz", npz(CompressionMethod::Deflated, &[("y", 2), ("x", 1), ("z", 3)]));
    folder.write("one.npz", npz(CompressionMethod::Stored, &[("arr_0", 9)]));
    folder.run("all.npz").prints("[1, 2]");
    folder.write("other.npz", npz(CompressionMethod::Stored, &[("x", 7)]));
    folder.run("all.npz other.npz").fails("INVALID_ARGUMENT", "input x is in two files");
    folder.run("all.npz other.npz x=other.npz").prints("[7, 2]");
    folder.run("all.npz x=one.npz").prints("[9, 2]");
    folder.run("x=all.npz:z y=all.npz").prints("[3, 2]");
    folder.run("x=all.npz:w y=0").fails("BAD_FILE", "it has y, x, z");
}

#[test]
fn safetensors_of_narrow_dtypes() {
    let folder = Folder::echo("f32 n");
    for (dtype, elements, json) in [
        ("BF16", &[0xc0, 0x3f][..], "[[1.5]]"),
        ("F8_E4M3", &[0x7e], "[[448.0]]"),
        ("BOOL", &[1], "[[1.0]]"),
    ] {
        folder.write("x.safetensors", safetensors(dtype, "[1]", elements));
        folder.run("x.safetensors").prints(json);
    }
}

#[test]
fn saved_results_read_back_and_a_failure_keeps_the_old_file() {
    let folder = Folder::with("(def main ((x (bf16 r c (> 0)))) (tuple (cast x i4) x))");
    folder
        .tensure("run p.tsr x=[[1.5,2]] -o out.npz")
        .prints("result0: i4[1, 2]\nresult1: bf16[1, 2]");
    folder.run("x=out.npz:result1 -o out.npz").prints("[[[1, 2]], [[1.5, 2.0]]]");
    let saved = folder.read("out.npz");
    folder.run("x=[[0]] -o out.npz").fails("REQUIRES_VIOLATED", "");
    folder.run("x=[[1]] -o absent/out.npz").fails("BAD_FILE", "cannot write absent/out.npz");
    assert_eq!(folder.read("out.npz"), saved);
    assert_eq!(folder.0.path().read_dir().unwrap().count(), 2);
}
