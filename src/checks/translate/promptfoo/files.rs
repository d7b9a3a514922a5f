//! Gathers a configuration and the files that it names into one value, so that secrets are removed from all alike.

use std::path::{Path, PathBuf};

use globset::GlobBuilder;
use seamline_catalog::document::{Problem, Problems, Rows};
use seamline_evidence::text_file::read_text;
use serde_json::{Value, json};
use walkdir::WalkDir;

use super::{MAX_BYTES, MAX_SCENARIOS, csv, prompt};
use crate::translate::{Object, list, problem_at, read, take};

/// Files that promptfoo runs.
const PROGRAMS: [&str; 9] = ["js", "cjs", "mjs", "ts", "cts", "mts", "py", "rb", "sh"];
/// Files that it turns into base64, or takes the text out of.
const BINARIES: [&str; 17] = [
    "pdf", "png", "jpg", "jpeg", "gif", "bmp", "webp", "svg", "mp4", "webm", "ogg", "mov", "mp3", "wav", "m4a", "xlsx",
    "xls",
];

/// Finds and reads the files that a configuration names.
pub(super) struct Files<'a> {
    configuration: &'a Path,
}

/// Where a test was written.
#[derive(Clone)]
pub(super) struct Origin {
    pub file: PathBuf,
    pub place: String,
}

impl<'a> Files<'a> {
    pub(super) fn beside(configuration: &'a Path) -> Self {
        Self { configuration }
    }

    /// The configuration with a list of `prompts` and one of `tests`, in which `defaultTest` and `scenarios` have
    /// been merged, and the origin of each test.
    pub(super) fn gather(&self, file: Value) -> Result<(Value, Vec<Origin>), Problems> {
        let whole = file.clone();
        let (mut file, place) = match file {
            Value::Object(file) => (file, "tests"),
            tests => (Object::from_iter([("tests".to_owned(), tests)]), ""),
        };
        let mut member = |key| take(&mut file, &[key]).unwrap_or_default();
        let prompts = prompt::gather(self, member("prompts"))?;
        let mut defaults = Object::new();
        for (more, _) in self.tests(member("defaultTest"), &self.at("defaultTest"))? {
            defaults = merged(defaults, more);
        }
        let mut tests = self.tests(member("tests"), &self.at(place))?;
        for (scenario, origin) in self.entries(member("scenarios"), &self.at("scenarios"))? {
            tests.extend(self.scenario(scenario, &origin)?);
        }
        if tests.is_empty() && !prompts.is_empty() {
            tests.push((Object::new(), self.at("prompts")));
        }
        let complete = |(test, origin)| {
            let mut test = merged(defaults.clone(), test);
            let assertions = take(&mut test, &["assert"]).unwrap_or_default();
            test.insert("assert".into(), with_templates(assertions, &whole).into());
            (Value::from(test), origin)
        };
        let (tests, origins): (Vec<_>, Vec<_>) = tests.into_iter().map(complete).unzip();
        file.extend([("prompts".to_owned(), prompts.into()), ("tests".to_owned(), tests.into())]);
        Ok((file.into(), origins))
    }

    /// The files that `name` stands for, from the configuration's folder.
    pub(super) fn find(&self, name: &str) -> Result<Vec<PathBuf>, Problems> {
        find(self.configuration, name)
    }

    /// Whether there is a file called `name`.
    pub(super) fn has(&self, name: &str) -> bool {
        self.find(name).is_ok_and(|paths| paths.iter().all(|path| path.is_file()))
    }

    fn at(&self, place: &str) -> Origin {
        Origin { file: self.configuration.to_owned(), place: place.to_owned() }
    }

    /// Each of a scenario's `config` entries is crossed with each of its `tests`.
    fn scenario(&self, mut scenario: Object, origin: &Origin) -> Result<Vec<(Object, Origin)>, Problems> {
        let [settings, tests] = ["config", "tests"].map(|key| take(&mut scenario, &[key]).unwrap_or(json!([{}])));
        let settings = self.tests(settings, &origin.within("config"))?;
        let tests = self.tests(tests, &origin.within("tests"))?;
        if settings.len() * tests.len() > MAX_SCENARIOS {
            return Err(origin.problem("this comes to more than 100000 tests; split it"));
        }
        let mut crossed = Vec::new();
        for (setting, _) in settings {
            let shared = merged(scenario.clone(), setting);
            crossed.extend(tests.iter().map(|(test, origin)| (merged(shared.clone(), test.clone()), origin.clone())));
        }
        Ok(crossed)
    }

    /// The tests in `written`, with the files that their variables name read in.
    fn tests(&self, written: Value, origin: &Origin) -> Result<Vec<(Object, Origin)>, Problems> {
        let mut tests = self.entries(written, origin)?;
        for (test, origin) in &mut tests {
            if test.contains_key("path") && !test.contains_key("vars") {
                return Err(origin.problem("a program cannot be translated; save the tests that it gives as YAML"));
            }
            if let Some(variables) = take(test, &["vars"]) {
                test.insert("vars".into(), self.variables(variables, origin)?.into());
            }
        }
        Ok(tests)
    }

    /// The mappings in `written`, where a name stands for those in that file.
    fn entries(&self, written: Value, origin: &Origin) -> Result<Vec<(Object, Origin)>, Problems> {
        let mut entries = Vec::new();
        for (entry, origin) in numbered(written, origin) {
            let Value::String(name) = &entry else {
                entries.push((entry, origin));
                continue;
            };
            if name.contains("://") && !name.starts_with("file://") {
                return Err(origin.problem("nothing is fetched; save these tests in a file, and name that"));
            }
            for file in self.find(name)? {
                entries.extend(numbered(data(&file)?, &Origin { file, place: String::new() }));
            }
        }
        let mapping = |(entry, origin): (Value, Origin)| match entry {
            Value::Object(entry) => Ok((entry, origin)),
            _ => Err(origin.problem("a test is a mapping with `vars` and `assert`")),
        };
        entries.into_iter().map(mapping).collect()
    }

    /// A test's `vars`, which are a mapping, the name of a file that has one, or a list of either.
    fn variables(&self, written: Value, origin: &Origin) -> Result<Object, Problems> {
        let mut variables = Object::new();
        for entry in list(written) {
            let sets = match entry {
                Value::String(name) => {
                    let is_beside_test = Files::beside(&origin.file).has(&name);
                    let files = if is_beside_test { find(&origin.file, &name) } else { self.find(&name) };
                    files?.iter().map(|file| data(file)).collect::<Result<_, _>>()?
                }
                set => vec![set],
            };
            for set in sets {
                let Value::Object(set) = set else {
                    return Err(origin
                        .within("vars")
                        .problem("`vars` is a mapping, or the name of a file that has one"));
                };
                variables.extend(set);
            }
        }
        for value in variables.values_mut() {
            match value {
                Value::Array(choices) if choices.iter().all(Value::is_string) => {
                    let filled: Result<Vec<_>, _> = choices.iter().map(|choice| self.contents(choice)).collect();
                    *choices = filled?.concat();
                }
                one => {
                    let mut texts = self.contents(one)?;
                    *one = if texts.len() == 1 { texts.remove(0) } else { texts.into() };
                }
            }
        }
        Ok(variables)
    }

    /// The text of each file that a variable names. A program or a picture keeps its name, and is reported later.
    fn contents(&self, value: &Value) -> Result<Vec<Value>, Problems> {
        let name = value.as_str().filter(|name| name.starts_with("file://") && !name.contains("{{"));
        let Some(name) = name.filter(|name| is_readable(Path::new(name))) else { return Ok(vec![value.clone()]) };
        let content = |file: &PathBuf| match &*extension(file) {
            "yaml" | "yml" => Ok(read(file)?.to_string().into()),
            _ => Ok(text(file)?.trim().into()),
        };
        self.find(name)?.iter().map(content).collect()
    }
}

impl Origin {
    fn within(&self, key: &str) -> Self {
        let place = if self.place.is_empty() { key.to_owned() } else { format!("{}/{key}", self.place) };
        Self { file: self.file.clone(), place }
    }

    fn problem(&self, message: &str) -> Problems {
        problem_at(&self.file, &self.place, message.to_owned())
    }
}

/// The tests or other data in a file.
pub(super) fn data(path: &Path) -> Result<Value, Problems> {
    match &*extension(path) {
        "csv" => csv::tests(&Rows::open(path)?),
        "jsonl" => Ok(Rows::open(path)?.rows.iter().map(|row| json!(row.fields)).collect()),
        _ if !is_readable(path) => {
            Err(refusal(path, "a program or a workbook cannot be translated; save what it gives as YAML or CSV"))
        }
        _ => read(path),
    }
}

pub(super) fn text(path: &Path) -> Result<String, Problems> {
    read_text(path, MAX_BYTES as u64).map(|text| text.replace("\r\n", "\n")).map_err(|why| refusal(path, &why))
}

/// A file's extension in lower case, without the `:function` of a program and the `#sheet` of a workbook.
pub(super) fn extension(path: &Path) -> String {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    let file = name.split([':', '#']).next().unwrap_or_default();
    file.rsplit_once('.').map(|(_, extension)| extension.to_owned()).unwrap_or_default()
}

pub(super) fn is_program(path: &Path) -> bool {
    PROGRAMS.contains(&&*extension(path))
}

fn is_readable(path: &Path) -> bool {
    !is_program(path) && !BINARIES.contains(&&*extension(path))
}

/// The file, or the files of a glob in the order of their names, that `name` means in the file `from`.
fn find(from: &Path, name: &str) -> Result<Vec<PathBuf>, Problems> {
    let name = name.strip_prefix("file://").unwrap_or(name);
    let folder = from.parent().filter(|folder| *folder != Path::new("")).unwrap_or(Path::new("."));
    let path = from.with_file_name(name);
    let wild = match name.find(['*', '?', '[', '{']) {
        Some(wild) if !path.exists() => wild,
        _ => return Ok(vec![path]),
    };
    let (fixed, pattern) = name.split_at(name[..wild].rfind('/').map_or(0, |slash| slash + 1));
    let glob = GlobBuilder::new(pattern).literal_separator(true).build();
    let glob = glob.map_err(|error| refusal(&path, &format!("this is no glob: {}", error.kind())))?.compile_matcher();
    let root = folder.join(fixed);
    let mut files = Vec::new();
    let depth = if pattern.contains("**") { usize::MAX } else { pattern.split('/').count() };
    for entry in WalkDir::new(&root).max_depth(depth).follow_links(true).sort_by_file_name() {
        let file = entry.map_err(|error| refusal(&path, &error.to_string()))?.into_path();
        if file.strip_prefix(&root).is_ok_and(|rest| glob.is_match(rest)) && file.is_file() {
            files.push(file);
        }
    }
    if files.is_empty() { Err(refusal(&path, "no file matches this; correct the pattern")) } else { Ok(files) }
}

fn refusal(path: &Path, why: &str) -> Problems {
    Problem::whole(&path.display().to_string(), why.to_owned()).into()
}

/// Each entry of `written` with its own place, such as `tests/3`.
fn numbered(written: Value, origin: &Origin) -> Vec<(Value, Origin)> {
    let is_list = written.is_array();
    let place = |index: usize| if is_list { origin.within(&index.to_string()) } else { origin.clone() };
    list(written).into_iter().enumerate().map(|(index, entry)| (entry, place(index))).collect()
}

/// `test` over `defaults`: assertions add up, variables and options merge, and the rest is replaced.
fn merged(mut defaults: Object, test: Object) -> Object {
    if test.get("options").is_some_and(|options| options["disableDefaultAsserts"] == true) {
        defaults.remove("assert");
    }
    for (key, value) in test {
        let value = match (&*key, defaults.remove(&key), value) {
            ("assert", Some(earlier), more) => [list(earlier), list(more)].concat().into(),
            ("vars" | "options" | "metadata", Some(Value::Object(earlier)), Value::Object(more)) => {
                earlier.into_iter().chain(more).collect()
            }
            (_, _, value) => value,
        };
        defaults.insert(key, value);
    }
    defaults
}

/// The assertions, with each `$ref` into the configuration replaced by what it points at.
fn with_templates(assertions: Value, configuration: &Value) -> Vec<Value> {
    let template = |assertion: &Value| {
        let only_member = assertion.as_object().filter(|members| members.len() == 1)?;
        let pointer = only_member.get("$ref")?.as_str()?.strip_prefix('#')?;
        configuration.pointer(pointer).cloned()
    };
    list(assertions).into_iter().flat_map(|assertion| list(template(&assertion).unwrap_or(assertion))).collect()
}
