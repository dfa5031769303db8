# The presets that a dataset's points can choose by their elevations. The rest are given by name.
[hdl32e, hdl64e, os1-64-gen1, os1-64, pandar40, vlp16, vlp32c]
