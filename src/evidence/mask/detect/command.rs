//! Secrets that are known by their place in a command, a statement or a URL.

use std::sync::OnceLock;

use regex::Regex;

use super::{Hit, regex};
use crate::mask::looks;

/// A place where a secret stands.
pub(super) struct Rule {
    /// The rule is tried only on text that contains this keyword, in upper or lower case.
    pub keyword: &'static str,
    /// The first group that matches is the secret. `WORD` stands for a shell's word, quoted or not, and `ARGS` for
    /// the arguments before it.
    pattern: &'static str,
    /// Text in which it finds `Zq7madeUp9Xw`.
    #[cfg_attr(not(test), expect(dead_code))]
    example: &'static str,
    /// Similar text in which nothing is masked.
    #[cfg_attr(not(test), expect(dead_code))]
    near_miss: &'static str,
}

const fn rule(keyword: &'static str, pattern: &'static str, example: &'static str, near_miss: &'static str) -> Rule {
    Rule { keyword, pattern, example, near_miss }
}

const WORD: &str = r#"(?:"([^"\n]+)"|'([^'\n]+)'|([^\s"'`;|&-][^\s"'`;|]*))"#;
/// A backslash at the end of a line goes on with the command.
const ARGS: &str = r"(?:[ \t](?:[^\n;|&]|&[^&\s]|\\\r?\n)*?)??[ \t]";

/// A line of the cookie file that curl and browsers write.
const COOKIE_FILE: &str = r"\t(?:TRUE|FALSE)\t/\S*\t(?:TRUE|FALSE)\t\d+\t\S+\t(\S{8,})";
/// The key that a JWT is signed with.
const JWT_KEY: &str =
    r#"(?i)\bjwt\.(?:sign|verify|encode|decode)\((?:\{[^\n]*?\}|[\w.]+), *(?:"([^"\n]+)"|'([^'\n]+)')"#;
/// A list of codes that each work once.
const CODES: &str = r"(?i)\b(?:recovery|backup) codes?\b[a-z ,()]{0,40}?(?::| is| are)[\s*`-]+((?:CODE)(?:[\s,*`-]+(?:[0-9]+\. )?CODE)*)";
const CODE: &str = r"(?:[a-z0-9]{4,6}(?:-[a-z0-9]{4,6}){1,7}|[0-9]{4} [0-9]{4}|[a-z]{0,8}[0-9][a-z0-9]{5,})\b";

#[rustfmt::skip]
pub(super) const RULES: &[Rule] = &[
    rule("bearer ", r"(?i)\bbearer +([\w.~+/|:-]*(?:[0-9_]|[\w-]{20})[\w.~+/|:-]*[\w~+/-]=*)",
        "sent Bearer Zq7madeUp9Xw twice", "the bearer presents a cheque"),
    rule("basic ", r"\bBasic +((?:[A-Za-z0-9+/]{4})*[A-Za-z]*(?:[0-9+]|[a-z][A-Z]\w*[a-z][A-Z])[A-Za-z0-9+/]{4,}=*|[A-Za-z0-9+/]{6,}=+)",
        "send Basic Zq7madeUp9Xw", "Basic authentication"),
    rule("jwt.", JWT_KEY, "jwt.sign({ id }, 'Zq7madeUp9Xw')", "jwt.sign({ id }, secret)"),
    rule("recovery code", CODES, "Your recovery codes: Zq7madeUp9Xw", "Your recovery codes: download them"),
    rule("backup code", CODES, "My backup code is Zq7madeUp9Xw.", "My backup code is lost."),
    rule("dpop ", r"\bDPoP +([\w.~+/-]*[0-9][\w.~+/-]{6,}=*)",
        "DPoP Zq7madeUp9Xw", "DPoP proofs"),
    rule("curl", r#"\bcurl(?:\.exe)?ARGS(?:-[a-zA-Z]*[uU] ?|--(?:proxy-)?user[ =])(?:"[^":\n]*:([^"\n]+)"|'[^':\n]*:([^'\n]+)'|[^\s:]*:WORD)"#,
        "curl -s -u ada:Zq7madeUp9Xw https://shop.example", "curl -u ada https://shop.example:8443"),
    rule("curl", r#"\bcurlARGS(?:-u ?|--user[ =])["']?([\w-]{20,}):(?:X|x|api_token)?["'\s]"#,
        "curl -u Zq7madeUp9XwZq7madeUp9Xw: https://shop.example", "curl -u ada: https://shop.example"),
    rule("curl", r#"\bcurlARGS(?:-b|--cookie) ["']?(?:[\w.-]+=[^\s;"']{0,7}; ?)*[\w.-]+=([^\s;"']{8,})"#,
        "curl -b 'a=1; shop=Zq7madeUp9Xw' https://shop.example", "curl -b cookies.txt https://shop.example"),
    rule("mysql", r"\bmysql\w*ARGS-pWORD",
        "mysql -uroot -pZq7madeUp9Xw shop", "mysql -uroot -p shop"),
    rule("mariadb", r"\bmariadb[\w-]*ARGS-pWORD",
        "mariadb-dump -pZq7madeUp9Xw shop", "mariadb -P3306 shop"),
    rule("mongo", r"\bmongo(?:sh|dump|restore|export|import)?ARGS-p WORD",
        "mongosh -u ada -p Zq7madeUp9Xw", "docker run --name mongo -p 27017:27017 mongo"),
    rule("redis-cli", r"\bredis-cliARGS(?:-a|(?i:auth)) WORD",
        "redis-cli -h cache -a Zq7madeUp9Xw ping", "redis-cli -h cache ping"),
    rule("sqlcmd", r"\bsqlcmdARGS-P ?WORD",
        "sqlcmd -U sa -P Zq7madeUp9Xw", "sqlcmd -U sa -p"),
    rule("sqlplus", r#"\bsqlplusARGS\w+/"?([^\s@"]+)"#,
        "sqlplus scott/Zq7madeUp9Xw@orcl", "sqlplus / as sysdba"),
    rule("jdbc:oracle", r"\bjdbc:oracle:\w+:\w+/([^\s@]+)@",
        "jdbc:oracle:thin:scott/Zq7madeUp9Xw@db:1521/shop", "jdbc:oracle:thin:@db:1521/shop"),
    rule("@tcp(", r#"\w:([^\s:"']+)@tcp\("#,
        "app:Zq7madeUp9Xw@tcp(db:3306)/shop", "app@tcp(db:3306)/shop"),
    rule(":5432:", r"(?m)^[\w.*-]+:5432:[\w*-]+:[\w*-]+:(\S+)",
        "db:5432:shop:app:Zq7madeUp9Xw", "127.0.0.1:5432:5432"),
    rule("false\t/", COOKIE_FILE, "a.example\tFALSE\t/\tTRUE\t0\tsid\tZq7madeUp9Xw", "a.example\tFALSE\t/\tTRUE\t0\tui\tdark"),
    rule("true\t/", COOKIE_FILE, ".a.example\tTRUE\t/\tTRUE\t0\tsid\tZq7madeUp9Xw", ".a.example\tTRUE\t/\tTRUE\t0\tui\tdark"),
    rule("sshpass", r"\bsshpass +-p ?WORD",
        "sshpass -p Zq7madeUp9Xw ssh web1", "sshpass -e ssh -p 2222 web1"),
    rule("htpasswd", r"\bhtpasswd(?: +-\w+)* +-\w*b\w*(?: +-\w+)*(?: +\S*[./]\S*)? +[\w-]+ +WORD",
        "htpasswd -bc .htpasswd ada Zq7madeUp9Xw", "htpasswd -c .htpasswd ada"),
    rule("chpasswd", r#"\becho +["']?[\w-]+:([^\s"']+)["']? *\| *(?:sudo +)?chpasswd"#,
        "echo 'ada:Zq7madeUp9Xw' | chpasswd", "cat users | chpasswd"),
    rule("sudo -s", r"\becho +WORD *\| *sudo +-S\b",
        "echo Zq7madeUp9Xw | sudo -S ls", "echo done | sudo -s"),
    rule("login", r"\bloginARGS-p ?WORD",
        "docker login -u ada -p Zq7madeUp9Xw", "docker login -u ada"),
    rule("login", r"\b(?:echo|printf)(?: +-n)? +WORD *\|[^\n;|]*--(?:password-stdin|with-token)",
        "echo Zq7madeUp9Xw | docker login --password-stdin", "echo $TOKEN | docker login --password-stdin"),
    rule("login", r#"\blogin\(\s*(?:"[^"\n]*"|'[^'\n]*'|[\w.]+)\s*,\s*(?:"([^"\n]+)"|'([^'\n]+)')\s*\)"#,
        "smtp.login('ada', 'Zq7madeUp9Xw')", "smtp.login('ada', password)"),
    rule("auth", r#"(?:Basic|Digest)Auth\(\s*(?:"[^"\n]*"|'[^'\n]*'|[\w.]+)\s*,\s*(?:"([^"\n]+)"|'([^'\n]+)')"#,
        "HTTPBasicAuth('ada', 'Zq7madeUp9Xw')", "HTTPBasicAuth(user, password)"),
    rule("auth", r#"\bauth=\(\s*(?:"[^"\n]*"|'[^'\n]*'|[\w.]+)\s*,\s*(?:"([^"\n]+)"|'([^'\n]+)')"#,
        "get(url, auth=('ada', 'Zq7madeUp9Xw'))", "get(url, auth=(user, password))"),
    rule("getconn", r#"getConnection\([^()\n]*, *"[^"\n]*", *"([^"\n]+)"\)"#,
        r#"getConnection(url, "ada", "Zq7madeUp9Xw")"#, r#"getConnection(url, "ada", password)"#),
    rule("密码", r"密码[是为改成：: ]+([!-~]{6,})", "密码是Zq7madeUp9Xw，请修改", "密码是多少"),
    rule("パスワード", r"パスワード[はを「 ]+([!-~]{6,})", "パスワードは「Zq7madeUp9Xw」です", "パスワードは必須です"),
    rule("net use", r"(?i)\bnet useARGS/user:\S+ +([^\s/*]\S*)",
        r"net use Z: \\files\scans /user:SHOP\ada Zq7madeUp9Xw", r"net use Z: \\files\scans /user:ada /persistent:yes"),
    rule("openssl", r"\bopensslARGS(?:-pass(?:in|out|word)? +[\x22']?pass:|-k +)WORD",
        "openssl pkcs12 -passout pass:Zq7madeUp9Xw", "openssl pkcs12 -passout env:PASS"),
    rule("zip -", r"\b(?:un)?zipARGS-P WORD",
        "unzip -P Zq7madeUp9Xw a.zip", "unzip -p a.zip"),
    rule("ldap", r"\bldap(?:search|add|modify|delete|whoami)ARGS-w ?WORD",
        "ldapsearch -x -w Zq7madeUp9Xw", "ldapsearch -x -W"),
    rule("gh secret", r"\bgh secret setARGS(?:-b|--body)[ =]WORD",
        "gh secret set DEPLOY --body Zq7madeUp9Xw", "gh secret set DEPLOY < file"),
    rule("securestring", r"(?i)\bConvertTo-SecureString +(?:-String +)?WORD|--value +WORD +--type +SecureString|SecureString +--value +WORD",
        "ConvertTo-SecureString 'Zq7madeUp9Xw' -AsPlainText", "ConvertTo-SecureString $plain -AsPlainText"),
    rule("identified ", r#"(?i)\bidentified (?:with \w+ )?by +(?:'([^'\n]+)'|"([^"\n]+)"|(?-i:([\w#$]*[0-9][\w#$]*));)"#,
        "CREATE USER ada IDENTIFIED BY 'Zq7madeUp9Xw'", "a row is identified by its key"),
    rule("hooks", r"\bhooks\.(?:slack\.com/(?:services|workflows|triggers)|zapier\.com/hooks/catch)/(?:[A-Z0-9]+/)+(\w{6,})",
        concat!("https://hooks.slack", ".com/services/T000/B000/Zq7madeUp9Xw"), "https://hooks.slack.com/services/T000/B000"),
    rule("hooks", r"\bdiscord(?:app)?\.com/api/webhooks/[0-9]+/([\w-]{12,})",
        "https://discord.com/api/webhooks/17/Zq7madeUp9Xw", "https://discord.com/api/webhooks/17"),
    rule("/incomingwebhook/", r"/IncomingWebhook/(\w{12,})/",
        "https://shop.webhook.office.com/a/IncomingWebhook/Zq7madeUp9Xw/b", "https://docs.example/IncomingWebhook/intro/"),
    rule("\"kty\"", r#""(?:d|p|q|dp|dq|qi|k)" *: *"([\w-]{12,})""#,
        r#"{"kty": "EC", "d": "Zq7madeUp9Xw"} "#, r#"{"kty": "EC", "x": "Zq7madeUp9Xw"} "#),
];

/// Adds what the rules with `keyword` find anywhere in `text`.
pub(super) fn find(text: &str, keyword: &str, hits: &mut Vec<Hit<'_>>) {
    static PATTERNS: [OnceLock<Regex>; RULES.len()] = [const { OnceLock::new() }; RULES.len()];
    for (rule, pattern) in RULES.iter().zip(&PATTERNS).filter(|(rule, _)| rule.keyword == keyword) {
        for found in pattern.get_or_init(|| compile(rule.pattern)).captures_iter(text) {
            if let Some(secret) = found.iter().skip(1).flatten().find(|group| is_secret(group.as_str())) {
                hits.push(Hit::secret(secret.range()));
            }
        }
    }
}

fn compile(pattern: &str) -> Regex {
    regex(&pattern.replace("WORD", WORD).replace("ARGS", ARGS).replace("CODE", CODE))
}

/// Whether `word`, which stands where a secret would, is one. `8080:80`, `$TOKEN` and `DB_PASSWORD` are not.
fn is_secret(word: &str) -> bool {
    let is_port_mapping = word.contains(':') && word.bytes().all(|byte| byte.is_ascii_digit() || b":.".contains(&byte));
    !is_port_mapping && !looks::is_placeholder(word) && !looks::is_name_of_secret(word)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::mask::tests::masked_parts;

    #[test]
    fn each_rule_masks_its_example_and_keeps_its_near_miss() {
        for rule in RULES {
            let parts = masked_parts(rule.example);
            assert!(
                matches!(&parts[..], [part] if part.replace("Zq7madeUp9Xw", "").is_empty()),
                "{}: {parts:?}",
                rule.example
            );
            assert!(compile(rule.pattern).is_match(rule.example), "{}", rule.example);
            assert_eq!(masked_parts(rule.near_miss), [""; 0], "{}", rule.near_miss);
        }
    }
}
