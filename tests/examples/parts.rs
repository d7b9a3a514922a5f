//! `seamline example`.

use std::fs;

use seamline_examples::System;

use crate::examples::rig::Folder;

#[test]
fn the_parts_work_as_processes_of_their_own_and_the_agent_needs_no_data() {
    let folder = Folder::of(System::Claims);
    let together =
        "--data data --relay tools=\"$SEAMLINE_URL_TOOLS\"\n    --listen agent=${AGENT_PORT:-7410} --listen tools=";
    let apart = "agent --data unused --relay tools=$SEAMLINE_URL_TOOLS --listen ${AGENT_PORT} & \
        \"$SEAMLINE\" example claims tools --listen ";
    assert!(System::Claims.mesh().contains(together));
    folder.write("seamline.yaml", &System::Claims.mesh().replace(together, apart));
    fs::create_dir_all(folder.path("data/letters")).unwrap();
    folder.write("data/letters/notes.txt", "mine");

    let run = folder.run("seamline run catalog.yaml --scenario 'pay-*'");
    assert_eq!(run.code, 0, "{}{}", run.stdout, run.stderr);
    assert!(!folder.path("unused").exists());
    assert!(folder.path("data/letters/notes.txt").exists(), "a reset removes only its own letters");
}

#[test]
fn a_mistake_in_the_flags_is_named_before_anything_listens() {
    let mistakes = [
        ("claims billing", "has no part `billing`; it has tools, agent"),
        ("claims agent --listen 0", "--relay tools=URL"),
        ("claims --listen 0", "--listen PART=ADDR"),
        ("claims tools --listen 0.0.0.0:0", "--allow-remote"),
        ("claims tools --listen 0 --defect hidden-hop", "no defect of `claims`"),
        ("desk agent --relay billing", "write a part and a URL"),
    ];
    for (flags, message) in mistakes {
        let run = Folder::new().run(&format!("seamline example {flags}"));
        assert!(run.code == 2 && run.stderr.contains(message) && !run.stderr.contains("listening"), "{}", run.stderr);
    }
}
