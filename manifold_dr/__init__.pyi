from .core.splits import LabeledKFold as LabeledKFold
from .core.splits import hide_labels as hide_labels
from .embedding.kfda import KFDA as KFDA
from .embedding.lda import ShrinkageLDA as ShrinkageLDA
from .embedding.lpp import LPP as LPP
from .embedding.mfa import MFA as MFA
from .embedding.mmc import MMC as MMC
from .embedding.npe import NPE as NPE
from .embedding.sda import SDA as SDA
from .features.images import ImageFeatures as ImageFeatures
from .features.sets import GrassmannFeatures as GrassmannFeatures
from .few_label.few_label_da import FewLabelDA as FewLabelDA
from .few_label.recommended import recommended as recommended
from .geometry.grassmann_pairs import projection_kernel as projection_kernel
from .grassmann.cmsm import CMSM as CMSM
from .grassmann.dcc import DCC as DCC
from .grassmann.gda import GDA as GDA
from .grassmann.gedagm import GEDAGM as GEDAGM
from .grassmann.msm import MSM as MSM
from .grassmann.rlpp import RLPP as RLPP
from .grassmann.sdagm import SDAGM as SDAGM
from .grassmann.set_vote import SetVote as SetVote
from .sparse.codes import sparse_codes as sparse_codes
from .sparse.snpp import SNPP as SNPP
from .sparse.spp import SPP as SPP
from .sparse.ssnpp import SSNPP as SSNPP

__version__: str
