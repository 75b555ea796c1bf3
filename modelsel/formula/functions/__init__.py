"""What a formula may call: signatures, arguments, arithmetic, splines, and advice on the rest."""
