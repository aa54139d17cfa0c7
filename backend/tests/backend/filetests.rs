//! Runs the files in `tests/filetests`. `docs/ir.md` has their form.

use std::path::{Path, PathBuf};

use wavesmith_backend::ir::Function;
use wavesmith_backend::{Error, Options, Pass, Verify, run_machine_passes, run_passes};
use wavesmith_isa::Target;

use crate::opt::assert_same_meaning;

const EXPECTED: &str = "// expected:\n";

pub struct FileTest {
    pub path: PathBuf,
    /// All that stands before the expectation.
    pub input: String,
    expected: String,
}

/// The files of one folder, in order of name.
pub fn files(folder: &str) -> Vec<FileTest> {
    let directory = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/filetests").join(folder);
    let mut paths: Vec<PathBuf> = std::fs::read_dir(directory).unwrap().map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    assert!(!paths.is_empty(), "{folder} has no files");
    paths.into_iter().map(FileTest::read).collect()
}

impl FileTest {
    fn read(path: PathBuf) -> FileTest {
        let text = std::fs::read_to_string(&path).unwrap();
        let (input, expected) = text.split_once(EXPECTED).unwrap_or((&text, ""));
        FileTest { input: input.into(), expected: expected.into(), path }
    }

    /// What follows `// KEY:`.
    fn setting(&self, key: &str) -> Option<&str> {
        let prefix = format!("// {key}:");
        self.input.lines().find_map(|line| line.strip_prefix(&prefix)).map(str::trim)
    }

    fn required(&self, key: &str) -> &str {
        self.setting(key).unwrap_or_else(|| panic!("{} has no line `// {key}:`", self.path.display()))
    }

    fn passes(&self) -> Vec<Pass> {
        let passes: Result<_, Error> = self.required("passes").split_whitespace().map(str::parse).collect();
        passes.unwrap_or_else(|error| panic!("{}: {error}", self.path.display()))
    }

    pub fn target(&self) -> Target {
        self.required("target").parse().unwrap_or_else(|error| panic!("{}: {error}", self.path.display()))
    }

    pub fn function(&self) -> Function {
        self.input.parse().unwrap_or_else(|error| panic!("{}: {error}", self.path.display()))
    }

    fn run(&self) -> Result<String, Error> {
        let number = |key: &str| self.setting(key).map(|number| number.parse().unwrap());
        let options = Options {
            verify: Verify::Passes,
            most_scalar_registers: number("scalar registers"),
            most_vector_registers: number("vector registers"),
            most_accumulator_registers: number("accumulator registers"),
            ..Options::default()
        };
        let passes = self.passes();
        if self.input.lines().any(|line| line.starts_with("machine ")) {
            return run_machine_passes(&self.input, &passes, self.target(), &options);
        }
        let original = self.function();
        let mut function = original.clone();
        let text = run_passes(&mut function, &passes, self.target(), &options)?;
        if passes.iter().all(|pass| pass.gives_ir()) {
            assert_same_meaning(&original, &function, self.path.display());
        }
        Ok(text)
    }

    /// The text of the result, or of the error if the file says that there is one.
    fn actual(&self) -> Result<String, String> {
        let should_fail = self.input.lines().any(|line| line == "// fails");
        match (self.run(), should_fail) {
            (Ok(text), false) => Ok(text),
            (Err(error), true) => Ok(format!("{error}\n")),
            (Ok(text), true) => Err(format!("should fail, but became\n{text}")),
            (Err(error), false) => Err(format!("fails: {error}")),
        }
    }
}

/// `WAVESMITH_BLESS=1` writes the expectations afresh.
fn check(folder: &str) {
    let blesses = std::env::var_os("WAVESMITH_BLESS").is_some();
    let mut failures = Vec::new();
    for test in files(folder) {
        match test.actual() {
            Ok(actual) if actual == test.expected => {}
            Ok(actual) if blesses => std::fs::write(&test.path, [&test.input, EXPECTED, &actual].concat()).unwrap(),
            Ok(actual) => failures.push(format!("{} became\n{actual}", test.path.display())),
            Err(problem) => failures.push(format!("{} {problem}", test.path.display())),
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

macro_rules! folders {
    ($($folder:ident),*) => {
        const FOLDERS: &[&str] = &[$(stringify!($folder)),*];
        $(
            #[test]
            fn $folder() {
                check(stringify!($folder));
            }
        )*
    };
}

folders!(opt, isel, fold_dpp, pair, schedule, regalloc, late);

#[test]
fn every_folder_is_run() {
    for entry in std::fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/filetests")).unwrap() {
        let name = entry.unwrap().file_name();
        assert!(FOLDERS.iter().any(|&folder| name == folder), "add {name:?} to `folders!`");
    }
}

#[test]
fn every_optional_pass_over_the_ir_has_a_file() {
    let named: Vec<Pass> = files("opt").iter().flat_map(FileTest::passes).collect();
    for pass in Pass::ALL.iter().filter(|pass| pass.gives_ir() && pass.is_optional()) {
        assert!(named.contains(pass), "no file runs `{pass}`");
    }
}
