//! CSV.

use crate::File;

fn sheet(text: &str) -> File {
    File::new("work.csv", text)
}

#[test]
fn a_sheet_as_people_save_it_reads_like_the_clean_one() {
    let clean = "ID,Title,Status,Depends on\n1,Café,Done,\n2,\"Scale, fast\",To Do,1\n3,Print,To Do,\"1, 2\"\n";
    let expected = ["1 (done) Café", "2 Scale, fast <- 1", "3 Print <- 1 2"];
    let saved = [
        clean.to_owned(),
        format!("\u{feff}{}", clean.replace('\n', "\r\n")),
        format!("Pantry tasks,,,\n,,,\n{}Total,,,3", clean.replace("\n2", "\n,,,\n\n2")),
        "sep=;\n id ;TITLE;STATUS;depends_on\n1;Café; done ;\n2;Scale, fast;TODO;1\n3;Print;to do;1, 2".into(),
        "Title\tID\tDepends on\tStatus\nCafé\t1\t\tDone\nScale, fast\t2\t1.0\t\nPrint\t3\tCafé; 2\n".into(),
    ];
    for text in saved {
        assert_eq!(sheet(&text).outline(), expected, "{text}");
        assert_eq!(File::new("export.txt", &text).outline(), expected, "{text}");
        assert_eq!(sheet(&sheet(&text).marked(&["2", "3"])).batches(), "", "{text}");
    }
}

#[test]
fn a_trackers_export_is_read_by_its_own_names() {
    let text = "Issue Type,Issue key,Issue id,Summary,Assignee,Status,Description,Custom field (Acceptance Criteria)\r
Story,PAN-10,9010,Print,,\"To Do\",\"Two lines:\r\n- [ ] \"\"A4\"\"\",\"- Fits\r\n- Folds\"\r
Story,PAN-9,9009,Scale,Unassigned,In Progress,,\r
Bug,PAN-8,9008,Crash,Kim,Selected for Development,,\r
Story,PAN-7,9007,Store,Kim,Closed,,\r\n";
    let file = sheet(text);
    assert_eq!(
        file.outline(),
        ["PAN-7 (done) Store", "PAN-8 (owned by Kim) Crash", "PAN-9 Scale", "PAN-10 Print"]
    );
    let print = file.item("PAN-10");
    assert_eq!(print.description, "Two lines:\n- [ ] \"A4\"");
    assert_eq!(print.criteria, ["Fits", "Folds"]);
    assert_eq!(file.marked(&["PAN-10"]), text.replace("\"To Do\"", "\"Closed\""));
}

#[test]
fn a_yes_or_no_column_keeps_its_words() {
    for (open, done) in [("FALSE", "TRUE"), ("No", "Yes"), ("0", "1")] {
        let text = |value: &str| format!("Task,Done\na,{open}\nb,{value}\n");
        assert_eq!(sheet(&text(open)).marked(&["2"]), text(done));
    }
    assert_eq!(sheet("Task,Done\na,x\nb,\n").marked(&["2"]), "Task,Done\na,x\nb,x\n");
}

#[test]
fn a_sheet_with_no_status_gets_a_column_for_it() {
    let text = "Name;Completed At\r\na;2024-05-01\r\nb;\r\nc\r\n";
    assert_eq!(sheet(text).batches(), "2 | 3");
    let marked = sheet(text).marked(&["2", "3"]);
    assert_eq!(marked, "Name;Completed At;Status\r\na;2024-05-01\r\nb;;done\r\nc;;done\r\n");
    assert_eq!(sheet(&marked).batches(), "");
}

#[test]
fn a_sheet_that_could_be_misread_is_refused() {
    let shifted = sheet("Title,Status\nScale, fast,todo\n").problems();
    assert!(shifted[0].contains("more cells than the header"), "{shifted:?}");
    let untitled = sheet("ID,Status,Owner\n1,To Do,Kim\n2,Done,\n").problems();
    assert!(untitled[0].contains("no row names a column of titles"), "{untitled:?}");
}

#[test]
fn dependencies_are_read_under_other_names_and_from_either_end() {
    for header in ["Blocked By (Dependencies)", "Dependent on", "Requires"] {
        let text = format!("ID,Title,{header}\n1,Print,Store\n2,Store,\n");
        assert_eq!(sheet(&text).outline(), ["1 Print <- 2", "2 Store"], "{header}");
    }
    let blocks =
        |cell: &str| sheet(&format!("ID,Title,Blocks\n1,Print,the launch\n2,Store,{cell}\n"));
    assert_eq!(blocks("1").batches(), "2 | 1");
    assert!(blocks("9").problems()[0].starts_with("9 | `2` blocks `9`"));
}

#[test]
fn an_archived_card_is_not_built() {
    let file = sheet("Card Name,List Name,Archived\nFax,To Do,true\nMail,To Do,false\n");
    assert_eq!(file.outline(), ["1 (archived) Fax", "2 Mail"]);
}

#[test]
fn a_column_of_statuses_is_used_or_named_whatever_its_header() {
    let text = |header: &str| format!("Task,{header},Billable\na,Done,yes\nb,Not started,no\n");
    for header in ["Current Status", "Progress", "Stage", "Dev status"] {
        let file = sheet(&text(header));
        assert_eq!(file.outline(), ["1 (done) a", "2 b"], "{header}");
        assert_eq!(file.marked(&["2"]), text(header).replace("Not started", "Done"));
    }
    let two = "Task,Dev Status,QA Status\na,Done,Todo\n";
    for text in [&text("Sattus"), two] {
        assert!(sheet(text).problems()[0].contains("no column is called `Status`"), "{text}");
    }
    assert!(sheet("Task,Progress\na,100%\n").problems()[0].contains("unknown status `100%`"));
    assert_eq!(sheet("Task,Stage\na,Alpha\n").outline(), ["1 a"]);
}
