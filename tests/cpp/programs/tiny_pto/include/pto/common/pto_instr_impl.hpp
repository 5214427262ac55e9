#error "this needs the vector and cube units"
