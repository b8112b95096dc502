import XCTest

/// Performs the actions that autoland gives it, and reports the screen after the last.
final class AutolandFlow: XCTestCase {
    private struct Step: Decodable {
        let `do`: String
        let target: String?
        let text: String?
        let key: String?
        let view: String?
        let times: Int?
        let absent: Bool?
    }

    private struct Report: Encodable {
        var labels: [String] = []
        var searched: String?
        var miss: String?
        var crashed = false
    }

    private var report = Report()

    /// What XCTest cannot do, such as typing with no keyboard, is a miss, and the test goes on.
    override func record(_ issue: XCTIssue) {
        report.miss = report.miss ?? issue.compactDescription
    }

    @MainActor
    func testFlow() throws {
        continueAfterFailure = true
        let environment = ProcessInfo.processInfo.environment
        let json = Data((environment["AUTOLAND_ACTIONS"] ?? "[]").utf8)
        let steps = try JSONDecoder().decode([Step].self, from: json)

        let app = XCUIApplication()
        XCUIDevice.shared.orientation = .portrait
        app.launch()
        report.crashed = app.state == .notRunning
        for step in steps {
            report = Report()
            if app.state == .notRunning && step.do != "restart" {
                report.miss = "the app is not running; use `restart`"
                break
            }
            let miss = take(step, in: app)
            report.miss = miss ?? report.miss
            // Reading the screen waits until the app is idle, or dead.
            report.labels = labels(in: app)
            report.crashed = app.state == .notRunning
            if report.miss != nil && !report.crashed { break }
        }
        if steps.isEmpty { report.labels = labels(in: app) }

        if let path = environment["AUTOLAND_PICTURE"] {
            let screen = app.state == .notRunning ? XCUIScreen.main.screenshot() : app.screenshot()
            try? screen.pngRepresentation.write(to: URL(fileURLWithPath: path))
        }
        let line = String(decoding: try JSONEncoder().encode(report), as: UTF8.self)
        let safe = line.replacingOccurrences(of: "<", with: "\\u003c")
        print("<autoland-report>\(safe)</autoland-report>")
    }

    /// Returns the miss, if there is one.
    @MainActor
    private func take(_ step: Step, in app: XCUIApplication) -> String? {
        let target = step.target ?? ""
        let text = step.text ?? ""
        let fields = [app.textFields, app.secureTextFields, app.searchFields, app.textViews]
        let times = min(max(step.times ?? 1, 1), 100)
        switch step.do {
        case "click":
            guard let control = find(target, among: [app.buttons, app.switches], in: app) else {
                return "nothing is labelled \"\(target)\""
            }
            for _ in 0..<times { control.tap() }
        case "type" where target.isEmpty:
            app.typeText(text)
        case "type":
            guard let field = find(target, among: fields, in: app) else {
                return "no field is labelled \"\(target)\""
            }
            field.tap()
            let old = (field.value as? String)?.count ?? 0
            field.typeText(String(repeating: XCUIKeyboardKey.delete.rawValue, count: old) + text)
        case "press":
            let delete = XCUIKeyboardKey.delete.rawValue
            let keys = ["enter": "\n", "tab": "\t", "space": " ", "backspace": delete]
            guard let key = keys[(step.key ?? "").lowercased()] else {
                return "the keys are Enter, Tab, Space and Backspace"
            }
            app.typeText(String(repeating: key, count: times))
        case "expect":
            watch(for: step) { labels(in: app, withRoles: false).joined(separator: " ") }
        case "expect-in":
            guard let field = find(target, among: fields, in: app) else {
                return "no field is labelled \"\(target)\""
            }
            watch(for: step) {
                // An empty field gives its placeholder as its value.
                let value = field.value as? String ?? ""
                return value == field.placeholderValue ? "" : value
            }
        case "view":
            XCUIDevice.shared.orientation = step.view == "landscape" ? .landscapeLeft : .portrait
        case "restart":
            app.terminate()
            app.launch()
        default:
            return "the simulator cannot \(step.do)"
        }
        return nil
    }

    /// Gives an expectation time to come true. Whether it has is for autoland to judge.
    @MainActor
    private func watch(for step: Step, in read: () -> String) {
        let deadline = Date().addingTimeInterval(5)
        while read().contains(step.text ?? "") == (step.absent ?? false) && Date() < deadline {
            RunLoop.current.run(until: Date().addingTimeInterval(0.2))
        }
        report.searched = read()
    }

    /// The element with this label: one of `preferred` if there is one, or else any.
    @MainActor
    private func find(
        _ label: String, among preferred: [XCUIElementQuery], in app: XCUIApplication
    ) -> XCUIElement? {
        let format = "label ==[c] %@ OR identifier == %@ OR placeholderValue ==[c] %@"
        let named = { (query: XCUIElementQuery) in
            query.matching(NSPredicate(format: format, label, label, label)).firstMatch
        }
        let any = named(app.descendants(matching: .any))
        guard any.waitForExistence(timeout: 5) else { return nil }
        return preferred.map(named).first { $0.exists } ?? any
    }

    @MainActor
    private func labels(in app: XCUIApplication, withRoles: Bool = true) -> [String] {
        guard app.state != .notRunning, let root = try? app.snapshot() else { return [] }
        let roles: [XCUIElement.ElementType: String] = [
            .button: "button", .switch: "switch", .link: "link", .textField: "field",
            .secureTextField: "field", .searchField: "field", .textView: "field",
        ]
        var lines: [String] = []
        var pending = Array(root.children.reversed())
        while let element = pending.popLast() {
            if element.elementType == .keyboard { continue }
            pending.append(contentsOf: element.children.reversed())
            let name = element.label.isEmpty ? element.placeholderValue ?? "" : element.label
            let hidesValue = !withRoles && roles[element.elementType] == "field"
            let value = hidesValue ? "" : element.value as? String ?? ""
            var line = value.isEmpty || value == name ? name : "\(name) \(value)"
            if withRoles, let role = roles[element.elementType] {
                line = "[\(role)] \(line.isEmpty ? element.identifier : line)"
            }
            if !line.isEmpty && line != lines.last { lines.append(line) }
        }
        return lines
    }
}
