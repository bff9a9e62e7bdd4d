//! Prints NVRTC's registers and spilled bytes for each part of the BSSN right-hand side on sm_90.

use relativity_kernels::grid::{Part, rates_part};
use relativity_kernels::stencil::Order;
use triskele::device::{Result, nvrtc};

fn main() -> Result<()> {
    println!("| Part | Order 4 | Order 6 | Order 8 |\n|---|---|---|---|");
    for part in Part::ALL {
        print!("| {part:?} |");
        for order in Order::ALL {
            let cubin = nvrtc::compile(&rates_part(order, part).record(), 90)?;
            print!(" {}, {} |", cubin.registers, cubin.spilled_bytes);
        }
        println!();
    }
    Ok(())
}
