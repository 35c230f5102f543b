def unit_kind: .unitKind // "" | split("/") | .[2:];
.response.statusCode == 404
or (.response.statusCode == 200 and (.response.body | unit_kind) != (.payload.body | unit_kind))
