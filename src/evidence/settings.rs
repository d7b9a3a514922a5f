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
const CASSETTE_KEY: Secret = Secret { variable: "SEAMLINE_CASSETTE_KEY", file: "cassette.key" };
const CONTROL_TOKEN: Secret = Secret { variable: "SEAMLINE_CONTROL_TOKEN", file: "control.token" };

/// Named values. The process's own environment is never changed, so a child sees nothing from `.env`.
#[derive(Clone, Default)]
pub struct Settings {
    dotenv: BTreeMap<String, String>,
}

/// A setting could not be read or made. The message never quotes a value.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct SettingsError(String);

/// A key that is made on first use, in the configuration folder, unless it is given.
struct Secret {
    variable: &'static str,
    file: &'static str,
}

/// Matches a line that sets one of Seamline's secrets with a `$` that dotenv would expand, most likely by mistake.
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
        let mut dotenv = BTreeMap::new();
        for entry in dotenvy::from_read_iter(text.as_bytes()) {
            match entry {
                Ok((name, value)) => {
                    dotenv.insert(name, value);
                }
                Err(dotenvy::Error::LineParse(unparsed, _)) => refuse_if_ours(&path, &text, &unparsed)?,
                Err(_) => {}
            }
        }
        Ok(Self { dotenv })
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
        Ok((MaskKey::new(&self.mask_secret()?), SigningKey::new(&self.find_or_create(&SIGNING_KEY)?)))
    }

    /// The secret that the mask key is made from. It is made now if there is none.
    pub fn mask_secret(&self) -> Result<String, SettingsError> {
        self.find_or_create(&MASK_KEY)
    }

    /// The mask key, if there is one.
    pub fn mask_key(&self) -> Result<Option<MaskKey>, SettingsError> {
        Ok(self.find(&MASK_KEY)?.as_deref().map(MaskKey::new))
    }

    /// The public half of the signing key, if there is one.
    pub fn public_key(&self) -> Result<Option<PublicKey>, SettingsError> {
        Ok(self.find(&SIGNING_KEY)?.map(|secret| SigningKey::new(&secret).public()))
    }

    /// The secret that cassettes are encrypted with, if there is one.
    pub fn cassette_secret(&self) -> Result<Option<String>, SettingsError> {
        self.find(&CASSETTE_KEY)
    }

    /// Makes a secret for cassettes beside the keys, and says which file has it.
    pub fn make_cassette_secret(&self) -> Result<(String, PathBuf), SettingsError> {
        Ok((self.create(&CASSETTE_KEY)?, self.folder().unwrap_or_default().join(CASSETTE_KEY.file)))
    }

    /// The control token, if there is one.
    pub fn control_token(&self) -> Result<Option<String>, SettingsError> {
        self.find(&CONTROL_TOKEN)
    }

    /// Makes a control token beside the keys, unless there is one.
    pub fn make_control_token(&self) -> Result<(), SettingsError> {
        self.find_or_create(&CONTROL_TOKEN).map(drop)
    }

    fn find_or_create(&self, secret: &Secret) -> Result<String, SettingsError> {
        match self.find(secret)? {
            Some(value) => Ok(value),
            None => self.create(secret),
        }
    }

    /// The secret from its variable, or else from its file in the configuration folder.
    fn find(&self, secret: &Secret) -> Result<Option<String>, SettingsError> {
        if let Some(given) = self.secret(secret.variable)? {
            return Ok(Some(given));
        }
        let Some(folder) = self.folder() else { return Ok(None) };
        let path = folder.join(secret.file);
        if path.exists() { read_secret(&path).map(Some) } else { Ok(None) }
    }

    fn create(&self, secret: &Secret) -> Result<String, SettingsError> {
        let failed = |why: String| SettingsError(format!("cannot make a key: {why}; set {} instead", secret.variable));
        let folder = self.folder().ok_or_else(|| failed("there is no home folder".into()))?;
        let path = folder.join(secret.file);
        publish(&folder, &path).map_err(|error| failed(format!("{}: {error}", folder.display())))?;
        read_secret(&path)
    }

    /// The configuration folder.
    fn folder(&self) -> Option<PathBuf> {
        if let Some(folder) = self.get("SEAMLINE_CONFIG_DIR") {
            return Some(folder.into());
        }
        let base = match self.get("XDG_CONFIG_HOME") {
            Some(base) => PathBuf::from(base),
            None => std::env::home_dir()?.join(".config"),
        };
        Some(base.join("seamline"))
    }
}

/// Fails if `unparsed`, the part of the `.env` file `text` that could not be read, has one of Seamline's settings.
///
/// The file is often another program's too, and a line of theirs is no reason to stop.
fn refuse_if_ours(path: &Path, text: &str, unparsed: &str) -> Result<(), SettingsError> {
    let start = text.find(unparsed.trim()).unwrap_or(0);
    let line = text[..start].matches('\n').count() + 1;
    // After an unclosed quote, `unparsed` holds all the following lines too.
    let is_ours =
        unparsed.contains("SEAMLINE_") || text.lines().nth(line - 1).is_some_and(|it| it.contains("SEAMLINE_"));
    if !is_ours {
        return Ok(());
    }
    let path = path.display();
    Err(SettingsError(format!("{path}:{line}: write NAME=value, in quotes if the value has spaces or a quote")))
}

/// Puts a new secret at `path` in one step. If several sidecars start together, all of them get the first one's.
fn publish(folder: &Path, path: &Path) -> io::Result<()> {
    private::create_folders(folder)?;
    let draft = path.with_added_extension(hex::encode(keys::random::<4>()));
    let mut file = private::create_new(&draft)?;
    let linked = writeln!(file, "{}", hex::encode(keys::random::<32>()))
        .and_then(|()| file.sync_data())
        .and_then(|()| fs::hard_link(&draft, path));
    fs::remove_file(draft)?;
    match linked {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => Ok(()),
        other => other,
    }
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
