//! Signals that ask a run for a checkpoint, or to stop.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use job::Signal;
use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::flag;

/// Catches SIGUSR1, SIGTERM and SIGINT. A second SIGINT ends the program at once.
pub struct Signals {
    save: Arc<AtomicBool>,
    terminate: Arc<AtomicBool>,
    interrupt: Arc<AtomicBool>,
}

impl Signals {
    pub fn catch() -> Self {
        let [save, terminate, interrupt] = Default::default();
        let signals = Self { save, terminate, interrupt };
        // Only forbidden signals make these fail.
        _ = flag::register_conditional_default(SIGINT, signals.interrupt.clone());
        _ = flag::register(SIGINT, signals.interrupt.clone());
        _ = flag::register(SIGTERM, signals.terminate.clone());
        #[cfg(unix)]
        let _ = flag::register(signal_hook::consts::SIGUSR1, signals.save.clone());
        signals
    }

    /// What has been asked since the last call.
    pub fn take(&self) -> Option<Signal> {
        if self.terminate.load(Ordering::Relaxed) || self.interrupt.load(Ordering::Relaxed) {
            return Some(Signal::Stop);
        }
        self.save.swap(false, Ordering::Relaxed).then_some(Signal::Save)
    }
}
