//! Prints NVRTC's register report and the counted bytes for each way to split the BSSN right-hand side on sm_90.

use relativity_kernels::grid::{Part, rates_part};
use relativity_kernels::stencil::Order;
use triskele::device::{Result, nvrtc};

fn main() -> Result<()> {
    println!("| Part | Bytes a point | Registers and spilled bytes at order 4 | 6 | 8 |\n|---|---|---|---|---|");
    for part in
        [Part::Whole, Part::Laplacian, Part::Ricci, Part::AfterRicci, Part::Curvature, Part::Connection, Part::Metric]
    {
        print!("| {part:?} | {} |", rates_part(Order::ALL[0], part).record().compulsory_bytes());
        for order in Order::ALL {
            let cubin = nvrtc::compile(&rates_part(order, part).record(), 90)?;
            print!(" {}, {} |", cubin.registers, cubin.spilled_bytes);
        }
        println!();
    }
    Ok(())
}
