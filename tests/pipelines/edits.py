"""Changed copies of Keras and TFLite files, made without the product."""

import json
import shutil
import zipfile

import h5py

from benchmarks.accuracy.stages import conversions


def tflite(source, target, change):
    model = conversions.unpacked(source.read_bytes())
    change(model)
    target.write_bytes(conversions.packed(model))
    return target


def operators(model, name):
    found = model.subgraphs[0].operators
    return [each for each in found if conversions.op_name(model, each) == name]


def members(source, target, change, compression=zipfile.ZIP_STORED):
    """`change` is given the bytes of each file in a `.keras`, by name."""
    with zipfile.ZipFile(source) as archive:
        files = {name: archive.read(name) for name in archive.namelist()}
    change(files)
    with zipfile.ZipFile(target, "w", compression) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return target


def config(source, target, change):
    def edit(files):
        stated = json.loads(files["config.json"])
        change(stated)
        files["config.json"] = json.dumps(stated)

    return members(source, target, edit)


def layer(stated, name):
    return next(each for each in stated["config"]["layers"] if each["name"] == name)


def hdf5(source, target, change):
    with h5py.File(shutil.copyfile(source, target), "r+") as file:
        change(file)
    return target
