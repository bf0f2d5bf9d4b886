"""How a signature is called: features, made-up inputs, requests and code to paste."""
