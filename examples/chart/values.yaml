tag: "1.36"
password: not-a-real-one
