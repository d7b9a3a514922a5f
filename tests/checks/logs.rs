//! Logs as other programs write them. What a check cannot read must not pass for nothing having happened.

use crate::mesh::rig::Project;

async fn exit_of(command: &str, log: &str) -> i32 {
    let project = Project::new();
    let head = "contractspec: '0.1'\nkind: agent\nname: n\ndescription: d\nversion: 1.0.0\n";
    let small = "soft: [{ name: small, check: { field: x, lte: 5 }, recovery_window: 1 }]";
    project
        .write("log", log)
        .write("no-rm.yaml", &format!("{head}invariants: {{ process: [tool_blocklist: {{ tools: [rm] }}] }}"))
        .write("small.yaml", &format!("{head}invariants: {{ {small} }}"))
        .write("half.yaml", &format!("{head}invariants: {{ {small} }}\nsatisfaction: {{ p: 0.5, k: 1 }}"));
    let ran = project.run(&format!("check {command} log")).await;
    assert!(ran.code < 2 || ran.stderr.contains("log:") || ran.stderr.contains("--failure"), "{}", ran.stderr);
    ran.code
}

#[tokio::test]
async fn a_blocked_tool_is_found_in_any_shape_and_an_unreadable_call_is_refused() {
    for shape in
        [r#"{"tools":[{"name":"T"}]}"#, r#"{"tools":[],"tool":"T"}"#, r#"{"tool_calls":[{"function":{"name":"T"}}]}"#]
    {
        assert_eq!(exit_of("contract no-rm.yaml", &shape.replace('T', "rm")).await, 1, "{shape}");
        assert_eq!(exit_of("contract no-rm.yaml", &shape.replace('T', "ls")).await, 0, "{shape}");
    }
    assert_eq!(exit_of("contract no-rm.yaml", r#"{"tools":[{"id":"rm"}]}"#).await, 2);
}

#[tokio::test]
async fn one_session_does_not_recover_for_another_and_p_allows_its_share_of_slow_ones() {
    let turns = |turns: &[(&str, u8)]| {
        turns.iter().map(|(id, x)| format!("{{\"session_id\":\"{id}\",\"x\":{x}}}\n")).collect::<String>()
    };
    let one_of_two = turns(&[("a", 9), ("b", 1), ("a", 9), ("b", 1), ("a", 1)]);
    assert_eq!(exit_of("contract small.yaml", &one_of_two).await, 1);
    assert_eq!(exit_of("contract half.yaml", &one_of_two).await, 0);
    assert_eq!(exit_of("contract half.yaml", &(one_of_two + &turns(&[("c", 9), ("c", 9)]))).await, 1);
}

#[tokio::test]
async fn a_budget_reads_milliseconds_and_passes_no_stray_call_or_unreadable_time() {
    let log = |last: &str| format!("{{\"run\":1,\"tool\":\"a\",\"ts\":1790000000000}}\n{{\"tool\":\"b\",{last}}}");
    for (last, code) in [(r#""run":1,"ts":1790000001000"#, 0), (r#""runn":1"#, 1), (r#""run":1,"ts":"01/02/2025""#, 2)]
    {
        assert_eq!(exit_of("budget --seconds 5", &log(last)).await, code, "{last}");
    }
}

#[tokio::test]
async fn drift_does_not_take_an_unknown_value_for_a_success() {
    let history =
        |good: &str, bad: &str| [good, bad].map(|value| format!("{{\"passed\":{value}}}\n").repeat(30)).concat();
    assert_eq!(exit_of("drift", &history("1", "0")).await, 1);
    assert_eq!(exit_of("drift", &history("1", "1")).await, 0);
    assert_eq!(exit_of("drift", &history("\"ok\"", "\"error\"")).await, 2);
    assert_eq!(exit_of("drift --failure eror", &history("\"ok\"", "\"error\"")).await, 2);
}
