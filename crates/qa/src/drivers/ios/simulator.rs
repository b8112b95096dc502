//! Choosing a simulator, and what `simctl` can do to it.

use std::collections::BTreeMap;
use std::fmt;

use anyhow::Result;
use serde::Deserialize;

use super::xcrun::xcrun;
use crate::Site;
use crate::driver::Stopped;

/// One simulated device. Dropping it shuts it down, unless it was running already.
pub(super) struct Simulator {
    site: Site,
    device: Device,
    version: Vec<u32>,
    booted_here: bool,
}

#[derive(Deserialize)]
struct Listing {
    /// By runtime, such as `com.apple.CoreSimulator.SimRuntime.iOS-18-2`.
    devices: BTreeMap<String, Vec<Device>>,
}

#[derive(Deserialize)]
struct Device {
    name: String,
    udid: String,
    state: String,
}

impl Simulator {
    /// The one called `wanted`, or with no name a booted iPhone, or else the newest.
    pub(super) fn choose(site: &Site, wanted: &str) -> Result<Self> {
        let listed = xcrun(site, &["simctl", "list", "devices", "available", "--json"], &[])?;
        let listing: Listing = serde_json::from_str(&listed.output).map_err(|_| {
            Stopped::Machine(format!(
                "an iOS app needs Xcode's `xcrun simctl`: {}",
                listed.complaint()
            ))
        })?;
        let devices = listing.devices.into_iter().flat_map(|(runtime, devices)| {
            let version = runtime.split_once(".iOS-").map(|(_, version)| numbers(version));
            devices.into_iter().filter_map(move |device| Some((version.clone()?, device)))
        });
        let (version, device) = devices
            .filter(|(_, device)| match wanted {
                "" => device.name.starts_with("iPhone"),
                wanted => device.name == wanted || device.udid == wanted,
            })
            .max_by_key(|(version, device)| {
                // "iPhone SE (3rd generation)" has no model number.
                let model = device.name.split('(').next().map(numbers);
                (device.state == "Booted", version.clone(), model)
            })
            .ok_or_else(|| match wanted {
                "" => Stopped::Machine("no iPhone simulator is installed".into()),
                wanted => Stopped::Machine(format!("no iOS simulator is called {wanted:?}")),
            })?;
        Ok(Self { site: site.clone(), device, version, booted_here: false })
    }

    pub(super) fn id(&self) -> &str {
        &self.device.udid
    }

    /// Boots it if need be, and waits until it is ready.
    pub(super) fn boot(&mut self) -> Result<()> {
        // This fails if someone else has booted it meanwhile, and then it is theirs.
        self.booted_here = self.device.state != "Booted" && self.simctl("boot", &[]).is_ok();
        self.simctl("bootstatus", &["-b"])
    }

    pub(super) fn set_dark(&self, dark: bool) -> Result<()> {
        self.simctl("ui", &["appearance", if dark { "dark" } else { "light" }])
    }

    /// Installs `bundle`, with none of the data of an earlier install.
    pub(super) fn install_afresh(&self, bundle_id: &str, bundle: &str) -> Result<()> {
        // The first time, there is nothing to uninstall.
        let _ = self.simctl("uninstall", &[bundle_id]);
        self.simctl("install", &[bundle])
    }

    /// Ends the app, if it runs.
    pub(super) fn terminate(&self, bundle_id: &str) {
        let _ = self.simctl("terminate", &[bundle_id]);
    }

    fn simctl(&self, verb: &str, arguments: &[&str]) -> Result<()> {
        let outcome = xcrun(&self.site, &[&["simctl", verb, self.id()], arguments].concat(), &[])?;
        if outcome.succeeded {
            return Ok(());
        }
        Err(Stopped::Machine(format!("`simctl {verb}` failed: {}", outcome.complaint())).into())
    }
}

impl fmt::Display for Simulator {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let version: Vec<_> = self.version.iter().map(u32::to_string).collect();
        write!(f, "{}, iOS {}", self.device.name, version.join("."))
    }
}

impl Drop for Simulator {
    fn drop(&mut self) {
        if self.booted_here {
            let _ = self.simctl("shutdown", &[]);
        }
    }
}

fn numbers(text: &str) -> Vec<u32> {
    text.split(|c: char| !c.is_ascii_digit()).filter_map(|digits| digits.parse().ok()).collect()
}
