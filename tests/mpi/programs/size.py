"""Joins the job, and says how large it is."""

import ts_mpi as hvd

hvd.init()
print(f"one of {hvd.size()}")
