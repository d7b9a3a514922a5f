//! The file: what it hides, and what it refuses.

use super::*;
use crate::CassetteError;

fn file() -> Vec<u8> {
    let recording = Session::recording();
    recording.record(&call(json!("hello")), &json!("world"));
    Cassette::seal(&recording.replayer.recorded().to_json(), &key()).unwrap()
}

fn refusal(file: &[u8], key: &CassetteKey) -> CassetteError {
    Cassette::from_bytes(file.to_vec(), key).err().expect("it is refused")
}

#[test]
fn a_file_that_is_cut_anywhere_is_refused_as_cut() {
    let file = file();
    for length in 0..file.len() {
        assert!(matches!(refusal(&file[..length], &key()), CassetteError::Cut), "{length}");
    }
}

#[test]
fn no_byte_can_be_changed_or_added() {
    let file = file();
    assert_eq!(Cassette::from_bytes(file.clone(), &key()).unwrap().replies(), 1);
    for place in 0..file.len() {
        let mut changed = file.clone();
        changed[place] ^= 1;
        refusal(&changed, &key());
    }
    assert!(matches!(refusal(&[&file[..], b"\n"].concat(), &key()), CassetteError::Damaged));
}

#[test]
fn each_other_cause_is_named() {
    let file = file();
    let mut newer = file.clone();
    newer[25] = 2;
    let unix: Vec<_> = file.iter().copied().filter(|&byte| byte != b'\r').collect();

    assert!(matches!(refusal(&file, &CassetteKey::new("another")), CassetteError::WrongKey));
    assert!(matches!(refusal(&newer, &key()), CassetteError::Newer(2)));
    assert!(matches!(refusal(&unix, &key()), CassetteError::Converted));
    assert!(matches!(refusal(&["\u{feff}".as_bytes(), &file].concat(), &key()), CassetteError::Converted));
    assert!(matches!(refusal(b"version https://git-lfs.github.com/spec/v1\n", &key()), CassetteError::Pointer));
    assert!(matches!(refusal(b"interactions: []\n", &key()), CassetteError::Foreign));
}

#[test]
fn no_credential_is_there_even_for_whoever_has_the_key_and_a_replay_needs_none() {
    let login = |key: &str, password: &str| {
        let body = json!({ "client_secret": format!("{key}-2"), "password": password, "note": format!("with {key}") });
        let mut request = Request { credentials: vec![key.to_owned()], ..call(body) };
        request.parts.push(Part {
            name: "the header x-odd".into(),
            shape: Shape::Private,
            values: vec!["\"plum-3\"".into()],
        });
        request
    };
    let recording = Session::recording();
    recording.record(&login("plum-walrus", "plum-4"), &json!("plum-walrus is welcome"));

    let json = String::from_utf8(recording.replayer.recorded().to_json()).unwrap();

    assert!(!json.contains("plum"), "{json}");
    assert_eq!(recording.reopened(REPLAY).answer(&login("made-up-key", "plum-4")), "[credential] is welcome");
    assert!(recording.reopened(REPLAY).ask(&login("made-up-key", "wrong")).is_err());
}

#[test]
fn a_long_conversation_has_each_message_once() {
    let recording = Session::recording();
    let messages: Vec<_> = (0..50).map(|turn| message("user", &format!("turn number {turn}."))).collect();
    for length in 1..=messages.len() {
        recording.record(&chat(&messages[..length]), &says("Yes."));
    }

    let json = String::from_utf8(recording.replayer.recorded().to_json()).unwrap();

    assert_eq!(json.matches("turn number 0.").count(), 1);
}
