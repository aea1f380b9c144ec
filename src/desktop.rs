//! Notifications on the person's desktop.

/// Some desktops read markup in a body, so outside names stand only in the title.
#[derive(Clone, Debug)]
pub struct Alert {
    pub title: String,
    pub advice: &'static str,
}

/// A machine with no desktop is no fault.
pub fn show(Alert { title, advice }: &Alert) {
    // Otherwise macOS asks the person to locate the sender.
    #[cfg(target_os = "macos")]
    notify_rust::set_application("com.apple.Finder").ok();
    if let Err(error) = notify_rust::Notification::new().appname("usage-governor").summary(title).body(advice).show() {
        tracing::debug!("cannot notify the desktop: {error}");
    }
}
