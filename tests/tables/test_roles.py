"""Programs' exports and people's plain files, read with no option."""

import io

import numpy as np
import pandas as pd
import pytest

from labkin.errors import InvalidInput
from labkin.tables import read_table

VALUES = np.random.default_rng(0).lognormal(3, 1, (60, 2)).round(3)


def written(header, row, end=""):
    """A line for each row of VALUES, whose cells are {a} and {b}; bars stand for tabs."""
    rows = [
        row.format(a=a, b=b, i=at, half=at // 2, odd=at % 2, axis=400 + at, even=200 + at / 4)
        for at, (a, b) in enumerate(VALUES)
    ]
    return "\n".join([header, *rows, end]).replace("|", "\t").encode()


# The header, a row, the first sample and the first feature.
SAMPLES_IN_COLUMNS = {
    "DESeq2": ("gene|baseMean|lfcSE|stat|padj|u|v", "k{i}|5|1|2|0.1|{a}|{b}", "u", "k0"),
    "limma": ("gene|logFC|AveExpr|t|adj.P.Val|B|u|v", "k{i}|5|1|2|0.1|3|{a}|{b}", "u", "k0"),
    "Illumina": ("ID_REF|u|Detection Pval|v|Detection Pval", "k{i}|{a}|0.1|{b}|0.2", "u", "k0"),
    "certificate": ("Analyte|Units|LOR|u|v", "k{i}|mg/kg|0.5|{a}|{b}", "u", "k0"),
    "El-MAVEN": ("medMz|compound|parent|u|v", "90.5|k{i}|90.5|{a}|{b}", "u", "k0"),
    "MetaboLights": (
        "metabolite_identification|taxid|smallmolecule_abundance_sub|"
        "smallmolecule_abundance_stdev_sub|u|v",
        "k{i}|9606|||{a}|{b}",
        "u",
        "k0",
    ),
    "MaxQuant sites": (
        "Leading proteins|Intensity|Intensity u|Intensity v|Intensity u___1|id",
        "P{half}|9|{a}|{b}|1|{i}",
        "Intensity u",
        "0",
    ),
    "FragPipe proteins": (
        "Protein|Protein ID|Combined Spectral Count|u Spectral Count|u Intensity|"
        "u MaxLFQ Intensity|v MaxLFQ Intensity|Indistinguishable Proteins",
        "sp{i}|P{i}|9|4|7|{a}|{b}|",
        "u MaxLFQ Intensity",
        "P0",
    ),
    "FragPipe peptides": (
        "Peptide Sequence|Start|Protein ID|u Spectral Count|u Intensity|v Intensity",
        "AK{i}|1|P{half}|4|{a}|{b}",
        "u Intensity",
        "AK0",
    ),
    "TMT-Integrator": (
        "Index|NumberPSM|MaxPepProb|ReferenceIntensity|u|v",
        "P{i}|3|1|20.5|{a}|{b}",
        "u",
        "P0",
    ),
    "DIA-NN proteins": (
        r"Protein.Group|Genes|First.Protein.Description|N.Sequences|D:\u.raw|D:\v.raw",
        "P{i}|G||3|{a}|{b}",
        r"D:\u.raw",
        "P0",
    ),
    "DIA-NN precursors": (
        "Protein.Group|First.Protein.Description|Proteotypic|Precursor.Charge|Precursor.Id|u|v",
        "P{half}||1|2|AK{i}|{a}|{b}",
        "u",
        "AK0",
    ),
    "DIA-NN genes": (
        "Genes|N.Sequences|N.Proteotypic.Sequences|u|v",
        "k{i}|3|2|{a}|{b}",
        "u",
        "k0",
    ),
    "Spectronaut": (
        "PG.ProteinGroups|PG.Qvalue|[1] u.PG.IBAQ|[1] u.PG.Quantity|[2] v.PG.Quantity",
        "P{i}|0|3|{a}|{b}",
        "[1] u.PG.Quantity",
        "P0",
    ),
    "Spectronaut MS2": (
        "PG.ProteinGroups|PG.Qvalue|[1] u.PG.MS2Quantity|[2] v.PG.MS2Quantity",
        "P{i}|0|{a}|{b}",
        "[1] u.PG.MS2Quantity",
        "P0",
    ),
    "Proteome Discoverer": (
        "Checked|Accession|# PSMs|Abundance: F1: Sample|Abundances (Normalized): F1: Sample|"
        "Abundances (Normalized): F2: Sample",
        "False|P{i}|4|7|{a}|{b}",
        "Abundances (Normalized): F1: Sample",
        "P0",
    ),
    "Proteome Discoverer for R": (
        "Accession|Abundance F1|Abundances Normalized F1|Abundances Normalized F2",
        "P{i}|7|{a}|{b}",
        "Abundances Normalized F1",
        "P0",
    ),
    "Compound Discoverer": (
        "Name|Calc. MW|RT [min]|Area (Max.)|Area: u (F1)|Area: v (F2)",
        "k{i}|180.1|2.5|999|{a}|{b}",
        "Area: u (F1)",
        "k0",
    ),
    "MS-DIAL": (
        "|||Class|ko|wt|NA\n|||Injection order|2|1|NA\n|||Batch ID|1|1|Average\n"
        "Alignment ID|Average Rt(min)|Fill %|MS/MS spectrum|u|v|ko",
        "{i}|2.5|0.5|1:2 3:4|{a}|{b}|7",
        "u",
        "0",
    ),
    "MZmine 3": (
        "id,area,mz,datafile:u:rt,datafile:u:area,datafile:v:area",
        "{i},9,200.1,2.5,{a},{b}",
        "datafile:u:area",
        "0",
    ),
    "XCMS": (",mz,mzmin,rtmin,npeaks,KO,WT,u,v", "{i},200.1,200,30,2,1,1,{a},{b}", "u", "0"),
    "MetaboAnalyst": ("Sample,u,v\nLabel,0,1", "k{i},{a},{b}", "u", "k0"),
    "MetaboAnalyst, numbered": ("Sample,101,102\nGroup,ko,wt", "k{i},{a},{b}", "101", "k0"),
    "HUMAnN": ("# Pathway|u|v", "PWY-{i}: a path|{a}|{b}", "u", "PWY-0: a path"),
    "Bracken": ("name|taxonomy_lvl|u_num|u_frac|v_num", "k{i}|S|{a}|0.5|{b}", "u_num", "k0"),
    "ranks": (",u,v,Kingdom,Phylum,Class", "k{i},{a},{b},B,F,C", "u", "k0"),
    "contigs": ("id,u,v", "contig_{i},{a},{b}", "u", "contig_0"),
    "chemicals": ("Name,u,v", "{i}-methylserine,{a},{b}", "u", "0-methylserine"),
    "bare spectra": ("", "{even},{a},{b}", "0", "200.0"),
}
# The header, a row, the first sample and the features.
SAMPLES_IN_ROWS = {
    "a class first": ("label,x,y", "{odd},{a},{b}", "0", ["x", "y"]),
    "a numeric species": ("u,v,species", "{a},{b},{odd}", "0", ["u", "v"]),
    "a response": ("f1,f2,y", "{a},{b},{odd}", "0", ["f1", "f2"]),
    "y and z": ("id,y,z", "k{i},{a},{b}", "k0", ["y", "z"]),
    "pandas' columns": ("0,1", "{a},{b}", "0", ["0", "1"]),
    "pandas' columns and a label": ("0,1,label", "{a},{b},{odd}", "0", ["0", "1"]),
    "amounts of protein": ("protein,fat", "{a},{b}", "0", ["protein", "fat"]),
    "amounts of energy": ("energy,fat", "{a},{b}", "0", ["energy", "fat"]),
    "ids like accessions": ("sample_id,u,v", "P10{axis},{a},{b}", "P10400", ["u", "v"]),
    "numeric codes": ("code,u,v", "{axis}7,{a},{b}", "4007", ["u", "v"]),
    "serial numbers": ("Obs,u,v", "{i},{a},{b}", "0", ["u", "v"]),
    "bare ids and a class": ("", "{axis}7,M,{a},{b}", "4007", ["0", "1"]),
    "savetxt's header": ("# u v", "{a} {b}", "0", ["u", "v"]),
    "a comment that is no header": ("# made by hand today", "{a} {b}", "0", ["0", "1"]),
}


@pytest.mark.parametrize("kind", SAMPLES_IN_COLUMNS)
def test_samples_in_columns(kind):
    header, row, sample, feature = SAMPLES_IN_COLUMNS[kind]
    table = read_table(written(header, row))
    np.testing.assert_array_equal(table.values, VALUES.T)
    assert (table.sample_ids[0], table.feature_names[0]) == (sample, feature)


@pytest.mark.parametrize("kind", SAMPLES_IN_ROWS)
def test_samples_in_rows(kind):
    header, row, sample, features = SAMPLES_IN_ROWS[kind]
    table = read_table(written(header, row))
    np.testing.assert_array_equal(table.values, VALUES)
    assert (table.sample_ids[0], table.feature_names) == (sample, features)


@pytest.mark.parametrize(
    ("header", "row", "end"),
    [
        ("gene_id|length|expected_count|TPM|FPKM", "k{i}|900|7|{a}|{b}", ""),
        ("Gene ID|Reference|Start|Coverage|FPKM|TPM", "k{i}|1|90|7|{b}|{a}", ""),
        ("gene_id|unstranded|tpm_unstranded|fpkm_unstranded", "k{i}|7|{a}|{b}", ""),
        ("#Wave||#Intensity", "{even}|{a}", ""),
        ("##NAMES=Quartz\n##LOCALITY=hill, county", "{even}, {a}", "##END="),
        (
            "Date: Monday\n>>>>>Begin Spectral Data<<<<<",
            "{axis}|{a}",
            ">>>>>End Spectral Data<<<<<",
        ),
    ],
    ids=["RSEM", "StringTie", "GDC", "WiRE", "RRUFF", "OceanView"],
)
def test_one_samples_file(header, row, end):
    np.testing.assert_array_equal(read_table(written(header, row, end)).values, VALUES.T[:1])


@pytest.mark.parametrize(
    ("header", "row", "end"),
    [
        ("Well,Sample Name,Target Name,Quantity,CT", "A{i},k{half},g{odd},,{a}", "H12,,,,"),
        ("Well,Sample Name,Detector,Ct,StdDev Ct", "A{i},k{half},g{odd},{a},{b}", ""),
        ("SAMPLE_NUMBER,ANALYSIS,NAME,FORMATTED_ENTRY", "{half},ICP,g{odd},{a}", ""),
        ("USUBJID,LBTESTCD,LBORRES,LBORRESU", "k{half},g{odd},{a},g/L", ""),
        ("sample,name,value", "k{half},g{odd},{a}", ""),
    ],
    ids=["QuantStudio", "7500", "LabWare", "SDTM", "tidyr"],
)
def test_long_exports(header, row, end):
    table = read_table(written(header, row, end))
    np.testing.assert_array_equal(table.values, VALUES[:, 0].reshape(30, 2))
    assert table.feature_names == ["g0", "g1"]


@pytest.mark.parametrize("shape", [(60, 4), (60, 1), (1, 60), (1, 1)])
@pytest.mark.parametrize("delimiter", " ,\t")
def test_a_saved_array_has_its_samples_in_rows(shape, delimiter):
    array, file = np.random.default_rng(0).normal(size=shape), io.BytesIO()
    np.savetxt(file, array, delimiter=delimiter)
    np.testing.assert_array_equal(read_table(file.getvalue()).values, array)


@pytest.mark.parametrize("names", [["x", "y"], ["f0", "f1"]])
def test_a_variable_that_counts_is_a_feature(names):
    assert read_table(written(",".join(names), "{i},{a}")).feature_names == names


@pytest.mark.parametrize("band", ["X{}", "{} nm", "NIR.{}.nm"])
def test_a_reference_value_is_not_a_band(band):
    bands = [band.format(900 + 2 * at) for at in range(20)]
    frame = pd.DataFrame(VALUES.reshape(6, 20), columns=bands).assign(fat=3.5)
    table = read_table(frame.to_csv().encode())
    assert (table.feature_names, table.metadata[0]) == (bands, {"fat": 3.5})


def test_numbered_features_are_all_kept():
    names = [f"x{at}" for at in range(60, 1000)]
    frame = pd.DataFrame(np.full((2, len(names)), 0.5), columns=names)
    assert read_table(frame.to_csv().encode()).feature_names == names


@pytest.mark.parametrize(
    "text",
    [
        "id,liver1,liver2,lung1\n" + "".join(f"k{at},1,2,3\n" for at in range(500)),
        "".join(f"{400 + at},5,2,3\n" for at in range(60)),
    ],
    ids=["replicates under id", "ids or wavelengths"],
)
def test_a_doubtful_orientation_is_asked_for(text):
    with pytest.raises(InvalidInput, match="Set `samples_in`"):
        read_table(text.encode())


def test_wells_over_time_are_samples():
    table = read_table(written("Time,A2,A3,B2,B3", "{axis},{a},{b},1,2"))
    assert (table.sample_ids, table.feature_names[0]) == (["A2", "A3", "B2", "B3"], "400")


def test_scale_factors_are_not_aptamers():
    table = read_table(written("SampleId,NormScale_20,seq.1.2,seq.3.4", "{i},1.1,{a},{b}"))
    np.testing.assert_array_equal(table.values, VALUES)
