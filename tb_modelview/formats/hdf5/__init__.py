"""HDF5 files, read through h5py in a child process."""
