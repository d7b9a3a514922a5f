//! Who may use the console. Other users of this machine can reach loopback too, and so can any web page.

use aws_lc_rs::constant_time::verify_slices_are_equal;
use http::header::{COOKIE, LOCATION, SET_COOKIE};
use http::{HeaderMap, HeaderName, HeaderValue};
use parking_lot::Mutex;
use seamline_evidence::keys::random;

/// A token that can be used once, and the cookie that is given for it.
pub(super) struct Pass {
    token: Mutex<Option<String>>,
    /// The cookie, as `name=value`. The name has the port, since a browser shares cookies among all ports of a host.
    cookie: String,
    /// The secret folder that the pages are in. The cookie goes only there, so a server on another port never gets it.
    home: String,
}

impl Pass {
    /// A new pass, and its token.
    pub(super) fn new(port: u16) -> (Self, String) {
        let secret = || hex::encode(random::<24>());
        let token = secret();
        let cookie = format!("seamline-{port}={}", secret());
        let home = format!("/{}", secret());
        (Self { token: Mutex::new(Some(token.clone())), cookie, home }, token)
    }

    /// The path of a page, without the secret folder.
    pub(super) fn page<'a>(&self, path: &'a str) -> &'a str {
        path.strip_prefix(&self.home).unwrap_or(path)
    }

    /// The headers that set the cookie and lead to the first page, the first time that the right token is offered.
    pub(super) fn trade(&self, offered: &str) -> Option<[(HeaderName, HeaderValue); 2]> {
        self.token.lock().take_if(|token| is_same(token, offered))?;
        let cookie = format!("{}; HttpOnly; SameSite=Strict; Path={}/", self.cookie, self.home);
        Some([(SET_COOKIE, cookie.try_into().ok()?), (LOCATION, format!("{}/", self.home).try_into().ok()?)])
    }

    /// Whether `headers` carry the cookie.
    pub(super) fn admits(&self, headers: &HeaderMap) -> bool {
        let lines = headers.get_all(COOKIE).iter().filter_map(|line| line.to_str().ok());
        lines.flat_map(|line| line.split(';')).any(|cookie| is_same(&self.cookie, cookie.trim()))
    }
}

fn is_same(secret: &str, offered: &str) -> bool {
    verify_slices_are_equal(secret.as_bytes(), offered.as_bytes()).is_ok()
}
