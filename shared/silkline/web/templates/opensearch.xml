<?xml version="1.0" encoding="UTF-8"?>
{% set tail = "&project=" ~ project|urlencode if project else "" %}
<OpenSearchDescription xmlns="http://a9.com/-/spec/opensearch/1.1/">
  <ShortName>Silkline</ShortName>
  <Description>Search {{ base }}</Description>
  <InputEncoding>UTF-8</InputEncoding>
  <Image type="image/svg+xml">{{ base }}static/icon.svg</Image>
  <Url type="text/html" method="get" template="{{ base }}?q={searchTerms}{{ tail }}"/>
  <Url type="application/x-suggestions+json" template="{{ base }}opensearch-suggestions?q={searchTerms}{{ tail }}"/>
</OpenSearchDescription>
