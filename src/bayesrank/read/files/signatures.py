"""The format that a file is in, and the way to convert those that are not read."""

import re

from bayesrank._support.errors import InputError

TEXT_START = rb"(?:\xef\xbb\xbf)?\s*"
# Contents decide, not extensions: standard input has none, and many an ".xls" is text.
SIGNATURES = {
    "xlsx": rb"PK\x03\x04",
    "xls": rb"\xd0\xcf\x11\xe0",
    "parquet": rb"PAR1[\x00-\x08\x10-\x1f]",
    "stata": rb"<stata_dta>|[\x66-\x73][\x01\x02]\x01",
    "spss": rb"\$FL[23]",
    "por": rb"(?s).{40}ASCII SPSS PORT FILE|.{456,480}SPSSPORT",
    "sas7bdat": rb"\x00{12}\xc2\xea\x81\x60",
    "xport": rb"HEADER RECORD\*{7}LIB",
    "arff": rb"(?i)(?:\xef\xbb\xbf)?(?:\s|%[^\n]*\n)*+@relation\s",
}
AS_CSV = "Save the table as CSV and name that."
AS_BED = "Convert it with plink2 {} --make-bed --out study, and name study.bed."
UNSUPPORTED = {
    rb"BZh\d1AY|\xfd7zXZ|\x28\xb5\x2f\xfd": f"a bzip2, xz or zstd archive. {AS_CSV}",
    rb"(?s).{257}ustar[\x00 ]": f"a tar archive. {AS_CSV}",
    rb"%PDF-": f"a PDF. {AS_CSV}",
    rb"RD[XA][23]\n|X\n\x00\x00": f"an R data file. {AS_CSV}",
    rb"(?i)" + TEXT_START + rb"<(\?xml|!doctype|html|table)": f"HTML or XML. {AS_CSV}",
    TEXT_START + rb'(\[\s*[\[{]|\{\s*")': f"JSON. {AS_CSV}",
    TEXT_START + rb"##fileformat=VCF": "VCF. " + AS_BED.format("--vcf FILE"),
    rb"BCF[\x02\x04]": "BCF. " + AS_BED.format("--bcf FILE"),
    rb"l\x1b[\x02-\x21]": "a PLINK 2 .pgen. " + AS_BED.format("--pfile NAME"),
    rb"l\x1b\x01": "a PLINK .bed. Give it that ending, beside its .bim and .fam files.",
    rb"\x89HDF": "HDF5. If it holds AnnData, give it the ending .h5ad, and do not gzip it.",
    rb"(#[^\n]*\n)*+[-+]?[\d.,e]+( qid:\d+)?( +\d+:[-+.\de]+){2}": (
        "in libsvm's format. Rank it in Python: "
        "bayesrank.rank(*sklearn.datasets.load_svmlight_file(FILE))."
    ),
}


def format_of(data: bytes) -> str:
    """A key of SIGNATURES, or "text"."""
    start = data[:65536]  # comments may come first
    for name, signature in SIGNATURES.items():
        if re.match(signature, start):
            return name
    for signature, description in UNSUPPORTED.items():
        if re.match(signature, start):
            raise InputError(f"The file is {description}")
    return "text"
