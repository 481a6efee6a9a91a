"""With `write`, saves files as NumPy, safetensors and Pillow do. With `read`, prints the given ones as they see them."""
import sys

import numpy as np
from PIL import Image
from safetensors.numpy import load_file, save_file

if sys.argv[1] == "read":
    for path in sys.argv[2:]:
        if path.endswith(".safetensors"):
            arrays = [array for _, array in sorted(load_file(path).items())]
        else:
            arrays = [np.asarray(Image.open(path)) if path.endswith(".png") else np.load(path)]
        for array in arrays:
            print(array.dtype, list(array.shape), array.ravel().astype(int).tolist())
    sys.exit()

x = np.arange(12).reshape(2, 2, 3)
for version in 1, 2, 3:
    with open(f"v{version}.npy", "wb") as file:
        np.lib.format.write_array(file, np.asfortranarray(x.astype(">f2")), (version, 0))
np.save("bool.npy", x[0] > 3)
np.savez("stored.npz", a=x[0], b=x.astype("u2"))
np.savez_compressed("deflated.npz", a=x[0], b=x.astype("u2"))
save_file({"a": x[0].astype("f8"), "b": x.astype("i1")}, "model.safetensors", {"format": "np"})
Image.fromarray(x.astype("u1")).save("rgb.png")
Image.fromarray(x.astype("u1").reshape(1, 3, 4)).save("rgba.png")
Image.fromarray(x.astype("u1").reshape(2, 3, 2)).save("gray_alpha.png")
Image.fromarray(x[0].astype("u2") * 1000).save("gray16.png")
Image.fromarray(x[0] > 3).save("bilevel.png")
indexed = Image.frombytes("P", (2, 1), bytes([1, 0]))
indexed.putpalette(range(6))
indexed.save("palette.png")
indexed.save("palette_alpha.png", transparency=0)
