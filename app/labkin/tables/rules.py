"""The vocabulary of laboratory tables: every word and pattern that the readers go by.

Patterns for column names match whole names as `plain` spells them.
"""

import re
from functools import lru_cache
from typing import NamedTuple

from labkin.tables.options import SamplesIn

Pattern = re.Pattern[str]


def plain(name: str) -> str:
    """A name in lower-case words, less its bracketed unit: `Sample_ID` is `sample id`."""
    return _plain(name[:200])


@lru_cache(1024)  # many rules ask about each name
def _plain(name: str) -> str:
    name = re.sub(r"(?<=[a-z]{2})(?=[A-Z])|(?<=\S) ?[(\[].*[)\]]$", " ", name)
    return " ".join(re.findall(r"[^\W_]+|(?<=.)#|±|\+/-", name.lower()))


def _any(*patterns: str) -> Pattern:
    return re.compile("|".join(patterns), re.IGNORECASE)


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split("|"))


# Cells, in lower case.
MISSING = _words(
    "na|n/a|n.a.|n.a|nan|-nan|<na>|null|none|nd|n.d.|n.d|n/d|nf|n/f|nq|nt|n.m.|-|--|---|\u2013|"
    "\u2014|?|.|missing|filtered|undetermined|not detected|no data|no peak|no ct|#n/a|#na|#nv|"
    "#div/0!|#value!|#num!|#ref!|#name?|#null!"
)
BELOW = _words("lod|loq|lloq|bdl|bql|blq|blod|bloq|below lod|below loq|oor <|oor<|under")
ABOVE = _words("uloq|alq|aloq|oor >|oor>|over|overflow|ovrflw")
LIMIT_NAME = _any(r"([lum]?l?o?[dq]l?|[mr]?dl|rl|min|max|(test )?r(a)?nge?|limit)?")
# Qualifiers of a result that is only the limit, and of one that is an estimate.
NOT_DETECTED = _any(r"u[j*]?|nd|no[nt][- ]detect(ed)?|(present )?below .*limit")
ESTIMATED = _any(r"j[-+b]?|bj")
NO = _words("n|no|false|0")
NULL = _words("|NA|N/A|NaN|nan|#N/A|NULL|null")  # in metadata, where "None" may be a treatment
COMMENT = _any(r"#( |#|q2:)")
DATE = _any(r"\d{1,4}[-/.]\d{1,2}[-/.]\d{1,4}([ t].*)?", r"\d\d?:\d\d.*", r"\d\d? \w{3,9} \d{4}")
UNIT = _any(
    r"[(\[].*[)\]]",
    r"\S{1,8}/\S{1,10}",
    r"%|pp[mbt]|[munpµμk]?(g|l|m|mol|s|v)|a\.?u\.?|od|rfu|cps|counts?|°c|min|h|i?u|years?|units?",
)
UNIT_WRAPPING = _any(r"^[(\[](.*)[)\]]$|^-$")

# Lines around the one spectrum of an instrument's file.
SPECTRUM_MARK = re.compile(rb"(?im)^(xydata|>+begin [\w ]+<+)[,;\t ]*[\r\n]+")
SPECTRUM_END = re.compile(rb"[\s,;]*(\Z|####|\[|>>)")
QUANTITY_TITLE = _any(r"(normali[sz]ed|raw) abundance|spectral counts")

# Names of columns and rows.
_ID = r"( ?(ids?|name|no|nr|number|(bar ?)?code|identifi(er|cation)|accession|#))?"
_SPECIMEN = r"patient|subject|participant|donor|animal|mouse|individual|case|cell( line)?|isolate"
_AXIS = (
    r"wave( ?(len|num)\w*( \w+)*)?|lambda|nm|cm 1|(row |average )?m ?z|raman shift|chemical shift"
    r"|ppm|energy|2 ?theta|frequency|channel"
)
SAMPLE_ID = (  # best first
    _any(rf"(samples?|specimen){_ID}"),
    _any(
        rf"({_SPECIMEN}|lab|lims|request|(lab|lims|sys|client|field) sample){_ID}",
        r"barcode|geo accession|file ?name",
    ),
    _any(r"ids?|name|identifier|code|key|uu?id|row ?names?|index level 0"),
    _any(rf"(well|spectrum|run|reading|record|measurement|observation){_ID}", "well position"),
)
ROW_NUMBER = _any(r"|unnamed 0|index|row|no|nr|#")
FEATURE_ID = _any(
    r"(ensembl |entrez |hugo )?(gene|probe( ?set)?|protein( group)?|peptide|transcript|feature"
    rf"|metabolite|compound|analyte|lipid|otu|asv|taxon|clade|mirna|snp|cpg|variable|contig|pathway)"
    rf"s?{_ID}",
    r"alignment id|gene family|hybridization ref|lipid ion|y?orf",
    r"(gene |hugo )?symbol|id ref|target id|tracking id|ensembl( id)?|uniprot( id)?|biochemical",
    _AXIS,
)
AXIS = _any(rf"(.* )?({_AXIS}|rt|retention time)")
MASS = _any(r"(row |average )?m ?z")
SAMPLE_FIELD = _any(
    r"(class|label|target|group|condition|treatment|diagnosis|outcome|status|phenotype|genotype"
    r"|cohort|batch|plate|site|tissue|sex|gender|age|dose|rep(licate)?|visit|day|time( ?point)?"
    r"|year|operator|subtype|category|cluster|dilution|stage|disease|response|factors"
    r"|well (row|col(umn)?)"
    rf"|(run|injection) order|(sample|cell) type|class label|serial num|species|variety|cultivar)"
    rf"{_ID}",
    r"labels|classes|targets",
    r"(.* )?(date|timestamp)( .*)?|meta(data)? .*|latitude|longitude|easting|northing",
)
NOT_MEASURED = _any(
    r".* (id|bar ?code)|.+ (r?sd|std? ?dev|±|\+/-)",
    r"qc (deviation|warning).*|(.* )?detection p ?val(ue)?|total events",
)
SPREAD = _any(r".+ err(or\w*)?|r?sd|std? ?dev")
# What an assay can measure: a row or a column of these describes the features.
_LIMITS = (
    r"([lu]?lo[dqr]|mdl|rl|pql|(method |reporting )*(detection|reporting|quanti\w+) limits?"
    r"|limit of \w+)"
)
FEATURE_ROW = _any(
    rf"(plate |max )?{_LIMITS}( calc .*)?|missing data freq|normali[sz]ation|eweight"
)
FEATURE_FIELD = _any(
    r"(gene )?description|code class|(row |average )?m ?z|mzmed",
    r"chr(om(osome)?)?|strand|taxonomy|lineage|consensus lineage|gene (bio)?type"
    r"|biotype|locus|(chemical )?formula|adduct|smiles"
    r"|(super |sub )?pathway|kegg|hmdb|pubchem|units?",
)
# Said of samples and of features.
EITHER_FIELD = _words("description|compound|class|category|status|species|pathway")
GROUP_ROW = _any(r"class|label|group|condition|batch")  # under a header of samples
FEATURE_NUMBER = _any(
    r"start|end|stop|pos(ition)?|(gene |effective |eff )?length|(.* peak )?width|gc|mw|charge|ccs"
    r"|((calc|neutral|exact|monoisotopic) )?(mass|mz)|score|copies|path\w+ sortorder"
    r"|(row |average )?(rt|retention time)|(mz|rt)(min|max|med)|npeaks|base mean|log2? ?fc"
    r"|log2 ?fold change|(adj )?[pq] ?val(ue)?|padj|fdr|lfc se|stat|log cpm|lr|ave expr"
    r"|entrez.*|gweight"
    r"|t \d+|temp(erature)?|cycle nr|time|total|sum|mean|average",
    r"n (proteotypic )?sequences|coverage|(unique )?peptides|psms",
    _LIMITS,
)
NOTE = _any(r"(notes?|comments?|remarks?|description|flags?)")
CYCLE_FIELD = _any(r"cycle nr|time|temp")  # the rows above a kinetic run's wells
UNIT_FIELD = _any(r"((result|get) )?units?( of measure\w*)?|(value ?)?uom|lborresu|.* unit code")
SUMMARY = _any(
    r"(grand )?totals?|sum|mean|average|median|r?sd|std? ?dev|sem|cv|min(imum)?|max(imum)?"
)
STATISTIC = _any(SPREAD.pattern, r"sem?|cv", _LIMITS)  # beside a result
COUNTER_FLAG = _any(r"__\w+|N_(unmapped|multimapping|noFeature|ambiguous)")  # HTSeq's and STAR's

# Variables in npz and mat files, and keys in JSON.
MATRIX_VARIABLE = _any(r"x|data|values|matrix|fea|features|spectra|counts|vector|spectrum")
FEATURE_VARIABLE = _any(FEATURE_ID.pattern, r"(feature|var|gene) ?names|columns|wl|axis")
NESTED_VALUE = _any(r"(?:values|features|results|measurements|fields)\.(.+?)(?:\.value)?")
RECORDS_KEY = _any(r"items|rows|records|results|data|samples|values?")

# The columns of a long table, best first.
LONG = {
    "sample_column": (
        *SAMPLE_ID[:2],
        _any(r"get request id|usubjid|activity identifier|.*subject reference"),
        *SAMPLE_ID[2:],
    ),
    "feature_column": (
        _any(
            rf"(analyte|feature|parameter|component|determinand|characteristic){_ID}|(get )?keyword"
        ),
        FEATURE_ID,
        _any(
            rf"(test|assay|analysis|element|marker|target|measurand|chemical|molecule){_ID}",
            "cytokine|antigen",
        ),
        _any(r"detector( name)?|fluor|lbtestcd|paramcd|item ?id|.*code text"),
    ),
    "value_column": (
        _any(r"(get |numeric |final )?(value|result)(( measure)? value)?|lbstresn|aval"),
        _any(r"c[tq\u0442]|lborres|formatted entry"),  # some cyclers write Ct with a Cyrillic t
        _any(r"(final|calc(ulated)?) conc(entration)?|npx"),
        _any(
            r"conc(entration)?|measurement|amount|quantity|abundance"
            r"|intensity|(peak )?area|expression|counts?|level|signal|reading|tpm|res"
        ),
    ),
    "unit_column": (_any("lbstresu"), UNIT_FIELD),
    "qualifier_column": (
        _any(r"(lab |result )?qual(ifiers?)?|detection limit operand|.*oor ?indicator|relation"),
        _any(r"result detection condition text"),
    ),
}
DETECTED = _any(r"(is )?detect(ed)?( flag| yn)?")
REPORTING_LIMIT = _any(r"reporting (detection )?limit|rl|.*limit measure measure value")

# Labels, as they are written.
SAMPLE_LABEL = _any(
    r"(sample|samp|smp|specimen|patient|pat|pt|subject|subj|donor|mouse|animal|cell|case|s)"
    r"[-_ .]?[a-z]?\d+.*|sample[-_ .].*",
    r"(gsm|[sed]rr|[sed]rs|samn)\d+.*|(tcga|gtex)[-.].*|(.*[-_:])?[acgt]{14,24}(-\d+)?",
    r".*\.(bam|sam|cel|raw|mzml|mzxml|cdf|rcc|fastq|fcs|d)(\.gz)?",
    r"(.*[-_ .])?(ctrl|control|treated|untreated|wt|ko|tumou?r|normal|qc|blank|rep)([-_ .\d].*)?",
)
FEATURE_LABEL = _any(
    r"(gene|feature|feat|probe|protein|prot|peptide|metabolite|analyte|compound|marker|otu|asv"
    r"|var|peak|mz|band|pixel|contig|transcript|trinity_dn)[-_ .]?\d+.*|[fg]_?\d+",
    r"ens[a-z]*[gtp]\d{6,}.*|.*_at|ilmn_\d+|cg\d{8}|rs\d+|[nx][mrp]_\d+.*|hmdb\d+|[a-z]{3}-mir-.*",
    r"[opq]\d[a-z\d]{3}\d([-;].*)?|at\dg\d{5}|fbgn\d+|[kd]__.*|m\d+t\d+|\d+(\.\d+)? ?(nm|cm-1)",
    r"[acgt]{50,}|y[a-p][lr]\d{3}[wc].*|wbgene\d+|go:\d{7}|chr\w+[:_]\d+.*",
    r"glucose|lactate|urea|creatinine|albumin|cholesterol|sodium|potassium|calcium|bilirubin|alt"
    r"|ast|crp|alanine|glutamine|glutamate|citrate|pyruvate|tp53|brca\d|egfr|myc|gapdh|actb|kras",
)
CHEMICAL = _any(r".*[a-z]{3}(ate|[cdlmnrst]ine|ose|ic acid)|[a-z]{2,4}[ (](o-|d)?\d\d:\d.*")
BAND = _any(r"(x|w|wl|nir|nm)?[ ._]?\d{3,5}(\.\d+)?[ ._]?(nm|cm-1)?")
WELL = re.compile(r"([A-P])(0?[1-9]|1\d|2[0-4])")
SYMBOL = re.compile(r"([A-Z][A-Za-z]{1,6})(\d[A-Za-z\d]{0,4})?(-\w+)?")


class Dialect(NamedTuple):
    """A program's export, known by column names that all `marks` find (in any letter case).

    The measurements are the columns that the first of `values` to match any matches, or else
    the numeric ones to the right of the last column `after`.
    """

    name: str
    marks: tuple[str, ...]
    samples_in: SamplesIn
    values: tuple[str, ...] = ()
    ids: tuple[str, ...] = ()
    after: str | None = None
    zeros_missing: bool = False
    flags: tuple[str, ...] = ()  # a + in one of these marks the feature as an artefact
    advice: str | None = None


# Programs' long reports, whose first marks are the sample's, the feature's and the value's column.
LONG_DIALECTS = (
    Dialect("DIA-NN", ("run", r"protein\.group", r"pg\.maxlfq"), "rows", zeros_missing=True),
    Dialect("MaxQuant", ("raw file", "sequence", "intensity"), "rows", zeros_missing=True),
    Dialect("MSstats", ("run", "peptide(modified)?sequence", "intensity"), "rows"),
    Dialect(
        "Skyline",
        (
            "replicate( name)?",
            "peptide|molecule",
            "(total )?area",
            "protein( name)?|molecule list.*",
        ),
        "rows",
    ),
)
DIALECTS = (
    Dialect(
        "MaxQuant",
        (
            "(majority )?protein ids|leading (razor protein|proteins)",
            "(lfq |reporter )?intensity.*|ibaq.*",
        ),
        "columns",
        values=(
            "lfq intensity .+",
            r"reporter intensity corrected \d+ .+",
            "reporter intensity corrected .+",
            r"reporter intensity \d.*",
            r"intensity (?![lmh]$|.*___\d$).+",
            "ibaq (?!peptides).+",
            "intensity",
        ),
        ids=("sequence", "protein ids", "majority protein ids", "id"),
        zeros_missing=True,
        flags=("Reverse", "Potential contaminant", "Contaminant", "Only identified by site"),
    ),
    Dialect(
        "FragPipe",
        ("protein id", ".+ spectral count"),
        "columns",
        values=(
            ".+ maxlfq intensity",
            ".+(?<!razor)(?<!total)(?<!unique) intensity",
            ".+ total intensity",
        ),
        ids=("modified sequence", "peptide sequence", "protein id"),
        zeros_missing=True,
    ),
    Dialect("FragPipe", ("index", "referenceintensity"), "columns", after="referenceintensity"),
    Dialect(
        "DIA-NN",
        (r"protein\.group", r"first\.protein\.description"),
        "columns",
        values=(r"(?!n\.|protein\.|first\.|genes$|precursor\.|proteotypic|\w+\.sequence).+",),
        ids=(r"precursor\.id", r"protein\.group"),
    ),
    Dialect(
        "Spectronaut",
        (r"pg\..+", r".+\.(pg|pep|eg)\.\w*quantity.*"),
        "columns",
        values=(
            r".+\.eg\.totalquantity.*",
            r".+\.pep\.quantity",
            r".+\.pg\.quantity",
            r".+\.pg\.ms2quantity",
            r".+\.pg\.ms1quantity",
        ),
        ids=(r"eg\.precursorid", r"pep\.strippedsequence", r"pg\.protein(groups|accessions)"),
    ),
    Dialect(
        "Proteome Discoverer",
        ("accession", "abundances?[: ].+"),
        "columns",
        values=(
            r"abundances \(?normalized.+",
            r"abundance:? f\d.+",
            r"abundances \(?scaled.+",
            r"abundances \(?grouped\)?:? (?!cv|count|standard).+",
        ),
        ids=("accession",),
    ),
    Dialect(
        "Compound Discoverer",
        (r"rt \[min\]", r"(norm\. )?area: .+"),
        "columns",
        values=(r"norm\. area: .+", "area: .+"),
    ),
    Dialect("MS-DIAL", ("alignment id", "ms/ms spectrum"), "columns", after="ms/ms spectrum"),
    Dialect("MZmine", ("mz", "datafile:.+:area"), "columns", ("datafile:.+:area",), ("id",)),
    Dialect(
        "MZmine",
        ("row m/z", ".+ peak (area|height)"),
        "columns",
        values=(".+ peak area", ".+ peak height"),
        ids=("row id", "row m/z"),
    ),
    Dialect("XCMS", ("mzmin", "rtmin", "npeaks"), "columns", (r".+\.(cdf|mzml|mzxml)",)),
    Dialect("El-MAVEN", ("medmz", "parent"), "columns", ids=("compound",), after="parent"),
    Dialect(
        "MetaboLights",
        ("metabolite_identification", "smallmolecule_abundance_.+"),
        "columns",
        ids=("metabolite_identification",),
        after="smallmolecule_abundance_.+",
    ),
    Dialect(
        "Biocrates",
        ("plate bar code", "measurement time"),
        "rows",
        ids=("sample identification",),
        after="measurement time",
    ),
    Dialect("SomaScan", ("sampleid", r"seq\.\d+\.\d+"), "rows", (r"seq\.\d+\.\d+",)),
    Dialect("limma", ("aveexpr", "b"), "columns", after="b"),
    Dialect(
        "kinetic run",
        (r"time( \[\w+\])?", "b0?2", "b0?3", "[ac]0?2", "[ac]0?3"),
        "columns",
        (r"[a-p]\d\d?",),
        (r"time.*",),
    ),
    Dialect("kinetic run", (r"cycle nr\.?", "1", "2"), "rows"),
    Dialect(
        "kinetic run",
        (r"time( \[s\])?", r"t° .+|temp\. .+", "[a-p]0?[12]"),
        "columns",
        values=(r"[a-p]\d\d?",),
        ids=(r"time( \[s\])?",),
    ),
    Dialect("PLINK", ("iid", "pat", "mat", "phenotype"), "rows", ids=("iid",), after="phenotype"),
    Dialect("PLINK", ("snp", "counted", "alt"), "columns", ids=("snp",), after="alt"),
    Dialect("mothur", ("group", "num(otu|asv)s"), "rows", (r"(otu|asv)\d+",), ids=("group",)),
    Dialect("Bracken", ("taxonomy_lvl", ".+_num"), "columns", (".+_num",)),
    Dialect("a table of taxa", ("kingdom|domain", "phylum"), "columns"),
    Dialect(
        "one sample's transcripts",
        ("numreads|est_counts|expected_count|fpkm(_unstranded)?", "tpm(_unstranded)?"),
        "columns",
        values=("tpm(_unstranded)?",),
    ),
    Dialect("featureCounts", ("geneid", "chr", "length"), "columns", ids=("geneid",)),
    Dialect(
        "CellProfiler",
        ("metadata_.+", "(cells|nuclei|cytoplasm)_.+"),
        "rows",
        values=("(cells|nuclei|cytoplasm|image)_(?!metadata).+",),
        advice="Morphological profiles are usually compared with metric=cosine.",
    ),
    Dialect(
        "concentrations with their errors",
        (".+ concentration", ".+ error.*"),
        "rows",
        values=(".+ concentration",),
    ),
)

# What labkin's own exports carry, so that they are read back with nothing inferred.
EXPORT_ID = "labkin_id"
EXPORT_METADATA = "metadata."
EXPORT_UNITS = "#unit"
