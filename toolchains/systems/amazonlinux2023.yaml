format: 1
description: Amazon Linux 2023
glibc: 2.34
glibcxx: 3.4.33
cxxabi: 1.3.15
python: "3.9"
unconfirmed: [glibcxx]
notes: Early images may stop at GLIBCXX_3.4.29, as rhel9 does.
