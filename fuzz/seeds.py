"""Fills target/fuzz with first inputs: the starts of the files in $TRISKELE_DATA, and small ones of each format."""

import os
import struct
from pathlib import Path

DATA = Path(os.environ["TRISKELE_DATA"])

GADGET_HDF5 = """Header|NumPart_ThisFile|0 2
Header|NumPart_Total|0 2
Header|NumFilesPerSnapshot|1
Header|MassTable|0 0
Header|Time|0.5
Header|Redshift|1
Header|BoxSize|10
Header|Omega0|0.3
Parameters|Hubble|0.07
Parameters|SofteningClassOfPartType1|0
Parameters|SofteningComovingClass0|0.1
PartType1|Coordinates|3|1 2 3 4 5 6
PartType1|Velocities|3|1 2 3 4 5 6
PartType1|ParticleIDs|1|1 2
PartType1|Masses|1|1 2
"""
SWIFT = """Header|Code|SWIFT
Header|Scale-factor|0.5
Header|Virtual|0
Units|Unit length in cgs (U_L)|3e24
Units|Unit mass in cgs (U_M)|2e43
Units|Unit time in cgs (U_t)|3e19
Cosmology|Cosmological run|1
Cosmology|h|0.7
Cosmology|Omega_m|0.3
"""
GADGET_PARAMETERS = """InitCondFile ics % a comment
TimeBegin 0.02
TimeMax 1
ComovingIntegrationOn 1
Omega0 0.3
OmegaLambda 0.7
BoxSize 25000
OutputListOn 0
OutputListFilename times
TimeOfFirstSnapshot 0.1
TimeBetSnapshot 2
UnitLength_in_cm 3.085678e21 ; kpc
SofteningHalo 50
SofteningHaloMaxPhys 2
SofteningClassOfPartType2 0
SnapFormat 2
"""
SHEET = b'Extent="0 2 0 2 0 0" Origin="0 0 0" Spacing="0.5 0.5 0.5" encoding="raw">_' + bytes(24)
STATE = b"\xa3htriskeledfuzzfformat\x01gcontext\xa3glengths\xa0eparts\x01jgeneration\x00\x82aa\x81H12345678"


def head(name: str, lines: int) -> bytes:
    return b"".join((DATA / name).read_bytes().splitlines(keepends=True)[:lines])


def gadget(order: str, labels: bool, short: bool) -> bytes:
    """Two particles in format 1 or 2, with the header of GADGET-2 or the short one of GADGET-4."""
    long = struct.pack(f"{order}6i8d2i6i2i4d", 0, 2, *[0] * 10, 0.5, 1, 0, 0, 0, 2, *[0] * 5, 1, 10, 0.3, 0.7, 0.7)
    header = (
        struct.pack(f"{order}4q5di", 0, 2, 0, 2, 0, 0, 0.5, 1, 10, 1).ljust(96, b"\0")
        if short
        else long.ljust(256, b"\0")
    )
    vectors = struct.pack(f"{order}6f", *range(6))
    blocks = {b"HEAD": header, b"POS ": vectors, b"VEL ": vectors, b"ID  ": vectors[:8], b"MASS": vectors[8:16]}
    records = [record for label, block in blocks.items() for record in [label + bytes(4)] * labels + [block]]
    return b"".join(struct.pack(f"{order}i", len(one)) + one + struct.pack(f"{order}i", len(one)) for one in records)


def seeds() -> dict[str, list[bytes | str]]:
    surfaces, hadrons = "particlization/surfaces/", "particlization/hadrons/"
    tipsy = (DATA / "nbody/cube300.tbin").read_bytes()
    osu = [float(word) for word in head(surfaces + "osu_hydro/test_surface.dat", 6).split()[16:]]
    examples = [path.read_text(encoding="utf-8") for path in Path("examples").glob("*.toml")]
    built_in = [Path("crates/deltaf/host/src/hadrons", name).read_bytes() for name in ("particles.txt", "decays.txt")]
    return {
        "tables": [
            head(surfaces + "music_2d/surface_eps_0.2341.dat", 2),
            head(surfaces + "vhlle_3d/freezeout.dat", 2),
            head(surfaces + "osu_hydro/test_surface.dat", 6),
            head("nbody/camb_z0.txt", 5),
            head("relativity/amss/output/bssn_constraint.dat", 6),
            "# 1:k 2:d_m 3:d_tot\n0.1 -2 -3\n0.2 -4 -5\n",
            'A title\r\nx,y,z,mass,id,type,"a note"\r\n1,2,3,1.0D+03,7,1,"one, two"\r\n4,5,6,1,8,2,#N/A\r\n',
            "sigma;sqrt s\n10,5;0,3\n20;1\n",
            "".join(f"{time},{radius}{',1' * 10}\n" for time in range(3) for radius in (30, 40)),
        ],
        "binary": [
            *(gadget(order, labels, short) for order in "<>" for labels in (False, True) for short in (False, True)),
            *(struct.pack(f"{order}d6i", 0.5, 4, 3, 1, 2, 1, 0) + tipsy[32:196] for order in "<>"),
            (DATA / "nbody/gassphere_bigendian.dat").read_bytes()[:600],
            (DATA / surfaces / "music_3d/surface_eps_0.3_0.dat").read_bytes()[: 3 * 136],
            struct.pack(f"<{len(osu)}d", *osu),
            *(GADGET_HDF5, SWIFT + GADGET_HDF5, SHEET, STATE),
        ],
        "hadrons": [
            *(head(hadrons + "pdg-urqmd_v3.3+.dat", lines) for lines in (8, 30)),
            head(hadrons + "smash-particles.txt", 60),
            b"\f".join(b"\n".join(text.split(b"\n")[8:end]) for text, end in zip(built_in, (13, 16), strict=True)),
            "γ 0 0 22\nπ 0.138 0 111 211\nN 0.938 0 + 2112 2212\nΔ 1.232 0.117 1114 2114 2214 2224\n\fΔ\n1 1 N π\n",
            "111 pi 0.14 0 1 0 0 0 0 1 0 0\n225 f2 1.2 0.2 5 0 0 0 0 1 0 1\n225 2 1 111 111 111 0 0",
        ],
        "parameters": [
            *examples,
            examples[0] + "\ftime.end=2\fhole.1.spin=[0,0,1]\ftype1=1.0,type2=0.4\fcuda:0",
            (DATA / "relativity/amss/input.par").read_bytes(),
            GADGET_PARAMETERS,
            GADGET_PARAMETERS + "GridSize 64\nSeed 1\nSigma8 0.8\n",
        ],
    }


for target, inputs in seeds().items():
    folder = Path("target/fuzz", target)
    folder.mkdir(parents=True, exist_ok=True)
    for number, contents in enumerate(inputs):
        (folder / f"seed-{number}").write_bytes(contents.encode() if isinstance(contents, str) else contents)
