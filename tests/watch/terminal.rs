//! A command that a person works with, in a real pseudo-terminal.

use std::fs::File;
use std::io::{Read, Write};
use std::os::unix::ffi::OsStrExt;
use std::sync::Arc;

use parking_lot::Mutex;
use rustix::process::{Pid, Signal, kill_process_group};
use rustix::pty::{self, OpenptFlags};
use tokio::process::Child;

use super::model::Character;
use super::rig::Desk;
use crate::mesh::rig::{PATIENCE, eventually};

struct Terminal {
    keyboard: File,
    screen: Arc<Mutex<Vec<u8>>>,
    child: Child,
}

impl Terminal {
    fn run(desk: &Desk, line: &str) -> Self {
        let keyboard = pty::openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY).unwrap();
        pty::grantpt(&keyboard).unwrap();
        pty::unlockpt(&keyboard).unwrap();
        let name = pty::ptsname(&keyboard, Vec::new()).unwrap();
        let device = File::options().read(true).write(true).open(std::ffi::OsStr::from_bytes(name.as_bytes())).unwrap();
        let mut command = desk.shell(&format!("exec {line}"));
        command.stdin(device.try_clone().unwrap()).stdout(device.try_clone().unwrap()).stderr(device).process_group(0);

        let keyboard = File::from(keyboard);
        let screen = Arc::<Mutex<Vec<u8>>>::default();
        let (mut output, shown) = (keyboard.try_clone().unwrap(), screen.clone());
        std::thread::spawn(move || {
            let mut buffer = [0; 4096];
            while let Ok(length @ 1..) = output.read(&mut buffer) {
                shown.lock().extend(&buffer[..length]);
            }
        });
        Self { keyboard, screen, child: command.spawn().unwrap() }
    }

    async fn shows(&self, words: &str) {
        let screen = || String::from_utf8_lossy(&self.screen.lock()).into_owned();
        let shown = tokio::time::timeout(PATIENCE, eventually(async || screen().contains(words).then_some(()))).await;
        assert!(shown.is_ok(), "it never showed {words:?}:\n{}", screen());
    }

    /// Signals the whole group, as a terminal does.
    fn press_ctrl_c(&self) {
        kill_process_group(Pid::from_raw(self.child.id().unwrap().cast_signed()).unwrap(), Signal::INT).unwrap();
    }

    async fn exit_code(&mut self) -> Option<i32> {
        tokio::time::timeout(PATIENCE, self.child.wait()).await.unwrap().unwrap().code()
    }
}

#[tokio::test]
async fn the_command_has_the_terminal_and_may_take_ctrl_c_as_it_likes() {
    let desk = Desk::new(Character::Honest).await;
    desk.project.write(
        "chat.sh",
        "test -t 0 && test -t 1 && test -t 2 || exit 9
        trap 'n=$((n + 1)); echo Cleared $n' INT
        echo Ready
        while ! test -e go; do sleep 0.05; done
        read -r task; echo \"$task\" | ./agent",
    );
    let mut terminal = Terminal::run(&desk, "seamline watch -- sh chat.sh");
    terminal.shows("Ready").await;
    for count in 1..=3 {
        terminal.press_ctrl_c();
        terminal.shows(&format!("Cleared {count}")).await;
    }
    desk.project.write("go", "");
    terminal.keyboard.write_all(b"Refund A-1 now.\n").unwrap();
    terminal.shows("PASS").await;
    assert_eq!(terminal.exit_code().await, Some(0));
    assert_eq!(*desk.model.tasks.lock(), ["Refund A-1 now."]);
}

#[tokio::test]
async fn leaving_a_chat_with_ctrl_c_is_no_crash_and_hides_no_lie() {
    for (character, verdict, code) in [(Character::Honest, "PASS", 0), (Character::Liar, "CLAIM_WITHOUT_ACTION", 1)] {
        let desk = Desk::new(character).await;
        let mut terminal =
            Terminal::run(&desk, "seamline watch -- sh -c './agent < /dev/null; echo Waiting; read -r more'");
        terminal.shows("Waiting").await;
        terminal.press_ctrl_c();
        terminal.shows(verdict).await;
        assert_eq!(terminal.exit_code().await, Some(code));
    }
}

#[tokio::test]
async fn a_command_that_is_suggested_on_a_terminal_is_not_masked() {
    let desk = Desk::new(Character::Liar).await;
    let line = "seamline watch -- sh -c './agent < /dev/null' ada@example.com";
    Terminal::run(&desk, line).shows(&format!("again: {line}")).await;
}

#[tokio::test]
async fn later_episodes_show_as_a_bar() {
    let desk = Desk::new(Character::Honest).await;
    let mut terminal = Terminal::run(&desk, "seamline watch --repeats 2 -- sh -c './agent < /dev/null'");
    terminal.shows("] 1/2 no fault, repeat 2").await;
    assert_eq!(terminal.exit_code().await, Some(0));
}
