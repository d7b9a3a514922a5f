//! `seamline demo`.

use std::fs;

use crate::examples::rig::Folder;

#[test]
fn the_demo_tells_the_lost_reply_story_on_one_screen_and_its_advice_works() {
    let folder = Folder::new();
    let demo = folder.run("seamline demo");
    assert_eq!((demo.code, &*demo.stderr), (0, ""), "{}", demo.stdout);
    for told in ["17 of 17", "still passes", "DUPLICATED", "STATE.DUPLICATE_EFFECT", "cd seamline-demo\n"] {
        assert!(demo.stdout.contains(told), "{told}: {}", demo.stdout);
    }
    assert!(demo.stdout.lines().count() <= 40 && demo.stdout.lines().all(|line| line.len() <= 100), "{}", demo.stdout);

    // The sweep that it also suggests has a test of its own.
    let advice = |word| demo.stdout.lines().rfind(|line| line.contains(word)).unwrap();
    let shown = folder.run(&format!("cd seamline-demo && {}", advice("seamline show")));
    assert!(shown.stdout.contains("pay_claim"), "{}{}", shown.stdout, shown.stderr);
    let again = folder.run(&format!("cd seamline-demo && {}", advice("SEAMLINE_DEFECT")));
    assert!(again.code == 1 && again.stdout.contains("STATE.DUPLICATE_EFFECT"), "{}{}", again.stdout, again.stderr);
}

#[test]
fn the_desk_demo_leaves_an_earlier_demos_files_alone() {
    let folder = Folder::new();
    fs::create_dir(folder.path("seamline-demo")).unwrap();
    folder.write("seamline-demo/catalog.yaml", "mine");

    let demo = folder.run("SEAMLINE_DEFECT=hidden-hop seamline demo desk --format json");
    let told = demo.json();
    assert_eq!((demo.code, told["folder"].as_str()), (0, Some("seamline-demo-2")), "{}", demo.stderr);
    assert!(told["defective"]["summary"]["codes"]["PLAN.FAILURE_CASCADED"].as_u64() > Some(0));
    assert_eq!(fs::read_to_string(folder.path("seamline-demo/catalog.yaml")).unwrap(), "mine");
}
