//! Text as it really occurs. What must be masked stands between `«` and `»`, and all else must be kept.

use seamline_core::json::Json;

use super::tests::{labels, masker};

fn check(samples: &[&str]) {
    let masker = masker(&[], &[]);
    let wrong = samples.iter().filter_map(|sample| {
        let parts = sample.split(['«', '»']);
        let expected: String = parts.clone().enumerate().map(|(place, part)| [part, "<>"][place % 2]).collect();
        let masked = masker.json(&Json::String(parts.collect())).to_text();
        let masked = ["secret", "email", "phone", "card", "iban", "id", "blob"]
            .iter()
            .fold(labels(&masked), |text, label| text.replace(&format!("<{label}>"), "<>"));
        (masked != expected).then(|| format!("{sample}\n    {masked}\n"))
    });
    let wrong: String = wrong.collect();
    assert!(wrong.is_empty(), "\n{wrong}");
}

#[test]
fn a_secret_is_found_by_its_name_wherever_it_stands() {
    check(&[
        "SEAMLINE_MASK_KEY=«0a1b2c3d»\nPGPASSWORD=«postgres» psql; DB_PASS=«a&b;c»\nSTRIPE_KEY=«Zq7madeUp9Xw»",
        "[db]\npassword = «head&tail»\nuser = ada",
        "os.environ[\"API_KEY\"] = \"«Zq7made Up»\"; const token: string = '«t0ps3cret»'",
        "mysqldump --password=«hunter2» shop && vault login --token «Zq7madeUp9Xw» -v",
        "storePassword \"«juniper.key»\"",
        "token: \"«my-secret-token»\"\napi_key=«my_secret_key»\npassword = «hunter» # old\nDB_PASSWORD=«private»",
        "Login(user=ada, password=«hunter»); mysql -p«my-secret-pw»; Server=db;PWD={«p@ss;w0rd»};",
        "The phone number on your account is «415-555-0123», and the PIN for your account is «4821».",
        " - name: DB_PASSWORD\n-  value: «oldOne1»\n+  value: «newOne2»",
        "     1\t- name: DB_PASSWORD\n     2\t  value: «hunter2»",
        "1\u{2192}name,phone,ssn\n2\u{2192}Al,«4155550132»,«078051120»",
        "users.csv:1:user,password\nusers.csv:2:bob,«hunter»",
        "COPY users (name, password) FROM stdin;\nbob\t«hunter»\n\\.",
        "process.env.DB_PASSWORD || \"«hunter2»\"; variable \"db_password\" {\n  default = \"«hunter2»\"\n}",
        "password: «correct horse battery staple»\nYour temporary password is:\n```\n«Zq7madeUp»\n```",
        "define( 'DB_PASSWORD', '«m9(Lq]x2&tW»' ); PWD=/srv/Shop/42",
        "CREATE USER ada WITH PASSWORD '«hunter»';",
        "INSERT INTO users (name, password) VALUES ('ada', '«a,b»'), ('bob', :hash);",
        "<db:Password type=\"text\">«hunter2»</db:Password><add key=\"ApiKey\" value=\"«abc123»\"/>",
        "- name: DB_PASSWORD\n  value: «hunter2»\n- name: LOG_LEVEL\n  value: verbose",
        "define('DB_PASSWORD', '«hunter2»'); os.getenv(\"SMTP_PASSWORD\", \"«hunter2»\")",
        "${DB_PASSWORD:-«hunter2»} ${API_KEY:?is required}",
        "https://files.example/a?X-Amz-Expires=300&X-Amz-Signature=«0a1b2c3d4e5f6a7b»&sig=«Zq7madeUp9Xw%2BK4tB»#top",
        "postgres://ada:«p#1/x»@db/shop, redis://:«hunter2»@cache.example.com:6379",
        "https://shop.example/reset-password/«Zq7madeUp9XwK4tB»?lang=en",
        "Set-Cookie: sid=«abc»; Path=/; theme=dark",
        "name,password,phone\nada,«hunter»,«4155550123»\n\nThat is all, then",
        "| user | API key |\n|---|---|\n| ada | «abc123» |",
        "The password for the shop is «Winter-2026!». Your login code is «482 913».",
        "\u{1b}[01;31mpassword\u{1b}[m=«hunter2» &quot;pwd&quot;: &quot;«hunter2»&quot;",
        "DATABASE_URL: «cG9zdGdyZXM6Ly9hZGE6aHVudGVyMkBkYi9zaG9w»",
    ]);
}

#[test]
fn a_secret_is_found_by_what_stands_beside_it_in_json() {
    check(&[
        r#"{"env": [{"value": "«x»", "name": "DB_PASSWORD"}, {"name": "LOG_LEVEL", "value": "verbose"}]}"#,
        r#"{"headers": [["Authorization", "«Basic YQ»"], ["Accept", "text/html"]], "required": ["password", "email"]}"#,
        r#"{"argv": ["login", "--password", "«hunter»", "--user", "ada"]}"#,
        r#"[{"command": ["mysql", "-u", "root", "-p«hunter»"]}, {"args": ["-u", "bob:«hunter»"], "command": "curl"}]"#,
        r#"{"element": "Password field", "ref": "e3", "text": "«hunter»"}"#,
        r#"{"columns": ["id", "password"], "rows": [[1, "«hunter»"], [2, "«gatherer»"]]}"#,
        r#"{"content": "«aGk=»", "encoding": "base64"}"#,
        r#"{"password": {"type": "string", "description": "Yours"}, "next_page_token": "Zq7madeUp9Xw"}"#,
    ]);
}

#[test]
fn commands_and_source_code_are_kept() {
    check(&[
        "grep -rn \"password=\" . ; rm -rf build",
        "pw = input(\"Password: \")\naudit(user)\nos.system(cmd)",
        "url = 'https://shop.example/?token=' + token + '&page=2'",
        "connect(user=user, password=password)\ntoken = get_token()\nself.secret = config.secret\npassword: str",
        "export PWD=/srv; API_KEY=$API_KEY TOKEN=\"$(cat token)\" PASSWORD_FILE=/run/secrets/db SORT_KEY=created_at",
        "git clone git@code.example:shop/site.git; ssh -i key deploy@web1.example.com; cp icon@2x.png out/",
        "mkdir -p build/reports; docker run -p8080:80 shop; docker login --password-stdin",
        "--- PASS: TestRefresh401 (0.02s)\nThe password is incorrect. Invalid token: expired",
        "OPENAI_API_KEY=<your key> or sk-xxxxxxxxxxxxxxxxxxxxxxxx, Password: ********",
    ]);
}

#[test]
fn personal_data_is_found_as_it_is_typeset() {
    check(&[
        "«+1\u{a0}415\u{a0}555\u{a0}0123», «415\u{2011}555\u{2011}0123», «０９０－１２３４－５６７８»",
        "«4111\u{202f}1111\u{202f}1111\u{202f}1111» for «jose\u{301}@example.com» and «ada&#64;exam\u{200b}ple.com»",
        "<mobile>«4155550123»</mobile>, iban «de89 3704 0044 0532 0130 00» thanks",
        "«ada@example.com.json»",
        "version 10.12.34 on 192.0.2.17, job 45320123-4567-8907-a1b2-0c3d4e5f6a7b, order 415-555-0123",
    ]);
}

#[test]
fn a_private_key_is_found_in_any_framing() {
    let marker = |edge| format!("-----{edge} RSA PRIVATE {}-----", "KEY");
    let line = format!("«{}»", "MadeUpK1".repeat(8));
    let lines = [marker("BEGIN"), line.clone(), line, "«LastLine»".to_owned(), marker("END")];
    let framed = |lines: &[String], frame: fn(usize, &str) -> String| -> String {
        lines.iter().enumerate().map(|(number, line)| frame(number, line)).collect()
    };
    check(&[
        &format!("cat key\n«{}»\nrm key", lines.join("\n").replace(['«', '»'], "")),
        &framed(&lines, |_, line| format!("-{line}\n")),
        &framed(&lines, |number, line| format!("keys/id.pem:{number}:{line}\n")),
        &framed(&lines, |_, line| format!("  \"{line}\\n\" +\n")),
        &framed(&lines[..3], |number, line| format!("{number}\u{2192}{line}\n")),
        &framed(&lines[2..], |_, line| format!("{line}\n")),
        &serde_json::to_string(&lines).unwrap(),
        &format!("[{}{{}}]", framed(&lines, |number, line| format!(r#"{{"line": {number}, "text": "{line}"}}, "#))),
        &format!("if text.startswith(\"{}\"):\n    os.system(command)\n# {}", marker("BEGIN"), marker("END")),
    ]);
}

#[test]
fn text_that_is_all_clues_is_masked_in_one_pass() {
    // Each of these would take minutes if a detector read the rest of the text at each clue.
    for unit in [
        "key=",
        "password=$",
        "token=\"",
        "a@",
        "x://",
        "1 ",
        "Cookie: a;",
        "password,a\n",
        "-----END PRIVATE KEY-----\n",
    ] {
        let text = unit.repeat(100_000 / unit.len());
        assert!(!masker(&[], &[]).text(&format!("{text}\n ada@example.com")).contains("ada@"), "{unit}");
    }
}

#[test]
fn the_examples_in_the_comments_on_the_rules_hold() {
    check(&[
        // The value after a name.
        "password = get_password()",
        "password: must be longer",
        "?password=«a%26b»&x=1",
        "PWD={«hunter2»}",
        "PWD={config.pwd}",
        "token = \"«t0ps3cret»\"",
        "token = \"API_TOKEN\"",
        "token = \"if\"",
        "DB_PASSWORD=«hunter»",
        "DB_PASSWORD=none",
        "phone: «4155550 100»",
        "connect(token=saved, retries=3)",
        "password = «hunter»",
        "password = new_password",
        "token: 12",
        "password: SecretStr",
        "password: expired",
        "passphrase: «correct horse battery»",
        "passphrase: must be long",
        "pwd=«ab1;cd»",
        "pwd=«ab1»;user=ada",
        "PASS=«a»;ls -l",
        // A value near a name.
        "login: ada / «Tr0ub4dor&3»",
        "login: ada / admin2",
        "setPassword(\"«hunter»\")",
        "define('DB_PASSWORD', '«hunter2»')",
        "['password', 'email']",
        "/reset-password/«Zq7madeUp9Xw»",
        "/reset-password/confirm",
        "--password «hunter2»",
        "--password PASSWORD",
        "--token my-token-file",
        "WITH PASSWORD '«hunter»'",
        "ENV API_KEY «Zq7madeUp9Xw»",
        "the password for the shop is «hunter2»",
        "the password is expired",
        "The password is **«juniper»**.",
        "The password is «juniper».",
        "password SEC-1042, password sha256, password notes2.txt",
        // Numbers.
        "«415-555-0100»",
        "4155550100",
        "order 415-555-0100",
        "«078-05-1120»",
        "invoice 078-05-1120",
        "078-05-1120-A",
        "visa-«4111111111111111»",
        "120 415 555 0100",
        "«de89370400440532013000»",
        "error code 482913",
        // Tables and cookies.
        "name,password\nada,«juniper»",
        "| Password | «hunter2» |",
        "Cookie: sid=«abc»; theme=dark",
    ]);
}
