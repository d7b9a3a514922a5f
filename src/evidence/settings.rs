//! Settings and secrets that do not come from flags: the environment, then the nearest `.env`.

use std::collections::BTreeMap;
use std::fs;
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;

use crate::keys::{MaskKey, PublicKey, SigningKey};
use crate::text_file::read_text;
use crate::{keys, private};

const MAX_BYTES: u64 = 1 << 20;
const MASK_KEY: Secret = Secret { variable: "SEAMLINE_MASK_KEY", file: "mask.key" };
const SIGNING_KEY: Secret = Secret { variable: "SEAMLINE_SIGNING_KEY", file: "signing.key" };
const CONTROL_TOKEN: Secret = Secret { variable: "SEAMLINE_CONTROL_TOKEN", file: "control.token" };

/// Named values. The process's own environment is never changed, so a child sees nothing from `.env`.
#[derive(Clone, Default)]
pub struct Settings {
    dotenv: BTreeMap<String, String>,
}

/// A setting could not be had. The text never quotes a value.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct SettingsError(String);

/// A key that is made on first use, in the configuration folder, unless it is given.
struct Secret {
    variable: &'static str,
    file: &'static str,
}

/// A secret of ours with a `$` that is read as a variable, and was hardly meant as one.
static EXPANDED_SECRET: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"^\s*(export )?SEAMLINE_\w*(KEY|TOKEN|SECRET)\s*=\s*"?([^\s'"][^\s$\\]*\$[^{]|\$\w*[a-z])"#)
        .expect("it is valid")
});

impl Settings {
    /// Reads the `.env` in `folder` or the nearest folder above it.
    pub fn load(folder: &Path) -> Result<Self, SettingsError> {
        let Some(path) = folder.ancestors().map(|folder| folder.join(".env")).find(|path| path.is_file()) else {
            return Ok(Self::default());
        };
        let text = read(&path)?;
        if let Some(index) = text.lines().position(|line| EXPANDED_SECRET.is_match(line)) {
            let place = format!("{}:{}", path.display(), index + 1);
            return Err(SettingsError(format!("{place}: `$` would cut this secret short; put it in single quotes")));
        }
        let dotenv = dotenvy::from_read_iter(text.as_bytes()).filter_map(|entry| match entry {
            Err(dotenvy::Error::LineParse(written, _)) => {
                let start = text.find(written.trim()).unwrap_or(0);
                let line = text[..start].matches('\n').count() + 1;
                // The file is often another program's too, and a line of theirs is no reason to stop.
                // An open quote takes all the lines after it with it.
                let ours =
                    text.lines().nth(line - 1).into_iter().chain([&*written]).any(|lost| lost.contains("SEAMLINE_"));
                let message = format!(
                    "{}:{line}: write NAME=value, in quotes if the value has spaces or a quote",
                    path.display()
                );
                ours.then_some(Err(SettingsError(message)))
            }
            entry => entry.ok().map(Ok),
        });
        Ok(Self { dotenv: dotenv.collect::<Result<_, _>>()? })
    }

    /// The value of `name`. An empty one counts as none.
    pub fn get(&self, name: &str) -> Option<String> {
        let given = |value: &String| !value.is_empty();
        std::env::var(name).ok().filter(given).or_else(|| self.dotenv.get(name).cloned().filter(given))
    }

    /// The value of `name`, or the content of the file that `NAME_FILE` names.
    pub fn secret(&self, name: &str) -> Result<Option<String>, SettingsError> {
        let file = format!("{name}_FILE");
        // The environment outranks `.env` in either form.
        let file_first = std::env::var_os(&file).is_some() && std::env::var_os(name).is_none();
        match (self.get(name), self.get(&file)) {
            (Some(_), Some(path)) if file_first => read_secret(path.as_ref()).map(Some),
            (Some(value), _) => Ok(Some(value.trim().to_owned())),
            (None, path) => path.map(|path| read_secret(path.as_ref())).transpose(),
        }
    }

    /// [`secret`](Self::secret) as a plain function, for code that does not know this type.
    pub fn variables(&self) -> impl Fn(&str) -> Result<Option<String>, String> {
        |name| self.secret(name).map_err(|error| error.to_string())
    }

    /// The keys for writing evidence, made now if there are none.
    pub fn writing_keys(&self) -> Result<(MaskKey, SigningKey), SettingsError> {
        Ok((MaskKey::new(&self.mask_secret()?), SigningKey::new(&self.obtain(&SIGNING_KEY)?)))
    }

    /// What the mask key is made from, for another process to mask alike.
    pub fn mask_secret(&self) -> Result<String, SettingsError> {
        self.obtain(&MASK_KEY)
    }

    /// The same settings with the mask key that another process handed over.
    pub fn with_mask_secret(&self, secret: &str) -> Self {
        let mut settings = self.clone();
        settings.dotenv.insert(MASK_KEY.variable.to_owned(), secret.to_owned());
        settings
    }

    /// The mask key, if there is one.
    pub fn mask_key(&self) -> Result<Option<MaskKey>, SettingsError> {
        Ok(self.find(&MASK_KEY)?.as_deref().map(MaskKey::new))
    }

    /// The public half of the signing key, if there is one.
    pub fn public_key(&self) -> Result<Option<PublicKey>, SettingsError> {
        Ok(self.find(&SIGNING_KEY)?.map(|secret| SigningKey::new(&secret).public()))
    }

    /// The control token, if there is one.
    pub fn control_token(&self) -> Result<Option<String>, SettingsError> {
        self.find(&CONTROL_TOKEN)
    }

    /// Makes a control token beside the keys, unless there is one.
    pub fn make_control_token(&self) -> Result<(), SettingsError> {
        self.obtain(&CONTROL_TOKEN).map(drop)
    }

    fn obtain(&self, secret: &Secret) -> Result<String, SettingsError> {
        self.find(secret)?.map_or_else(|| self.create(secret), Ok)
    }

    fn find(&self, secret: &Secret) -> Result<Option<String>, SettingsError> {
        let stored = || self.folder().map(|folder| folder.join(secret.file)).filter(|path| path.exists());
        match self.secret(secret.variable)? {
            None => stored().map(|path| read_secret(&path)).transpose(),
            given => Ok(given),
        }
    }

    fn create(&self, secret: &Secret) -> Result<String, SettingsError> {
        let failed = |why: String| SettingsError(format!("cannot make a key: {why}; set {} instead", secret.variable));
        let folder = self.folder().ok_or_else(|| failed("there is no home folder".into()))?;
        let path = folder.join(secret.file);
        publish(&folder, &path).map_err(|error| failed(format!("{}: {error}", folder.display())))?;
        read_secret(&path)
    }

    fn folder(&self) -> Option<PathBuf> {
        let base =
            || self.get("XDG_CONFIG_HOME").map(PathBuf::from).or_else(|| Some(std::env::home_dir()?.join(".config")));
        self.get("SEAMLINE_CONFIG_DIR").map(PathBuf::from).or_else(|| Some(base()?.join("seamline")))
    }
}

/// Puts a new secret at `path` in one step, so that sidecars that start together all get the winner's.
fn publish(folder: &Path, path: &Path) -> io::Result<()> {
    private::create_folders(folder)?;
    let draft = path.with_added_extension(hex::encode(keys::random::<4>()));
    let mut file = private::create_new(&draft)?;
    let linked = writeln!(file, "{}", hex::encode(keys::random::<32>()))
        .and_then(|()| file.sync_data())
        .and_then(|()| fs::hard_link(&draft, path));
    fs::remove_file(draft)?;
    linked.or_else(|error| if error.kind() == ErrorKind::AlreadyExists { Ok(()) } else { Err(error) })
}

fn read(path: &Path) -> Result<String, SettingsError> {
    read_text(path, MAX_BYTES).map_err(|why| SettingsError(format!("{}: {why}", path.display())))
}

fn read_secret(path: &Path) -> Result<String, SettingsError> {
    match read(path)?.trim() {
        "" => Err(SettingsError(format!("{}: it is empty; put the secret in it", path.display()))),
        secret => Ok(secret.to_owned()),
    }
}
